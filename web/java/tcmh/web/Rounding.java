package tcmh.web;

/** Replaces TeaVM's Math.rint, which rounds halves away from zero. */
public final class Rounding {
    private Rounding() {}

    /** Returns the integer nearest to `value`, and the even one for a tie, as Java and Python do. */
    public static double rint(double value) {
        double floor = Math.floor(value);
        double fraction = value - floor;
        return fraction > 0.5 || (fraction == 0.5 && floor % 2 != 0) ? floor + 1 : floor;
    }
}
