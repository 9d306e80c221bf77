package tcmh.core;

import java.util.Locale;
import java.util.regex.Pattern;

/** What a label means to the smoother and the tracker. Mirrors runtime/labels.py. */
public final class Roles {
    public static final String STATIONARY = "stationary";
    public static final String ON_FOOT = "on_foot";
    public static final String CYCLE = "cycle";
    public static final String VEHICLE = "vehicle";
    public static final String NONE = "none";

    private static final String[][] PATTERN_BY_ROLE = {
        {VEHICLE, "cars?|bus(es)?|train|subway|metro|tube|underground|tram(way)?|rail(way)?|road|taxi|coach|van|truck"
                + "|ferry|boat|(air)?plane|driv(e|er|ing)|passenger|vehicle|automotive|motor(bike|cycle)?|moped"},
        {CYCLE, "e?bik(e|ing)|(bi)?cycl(e|ing)|e?scooter|skat(e|ing|eboard)"},
        {ON_FOOT, "walk(ing)?|run(ning)?|jog(ging)?|hik(e|ing)|foot|(up|down)?stairs|sprint(ing)?"},
        {STATIONARY, "still|stationary|static|idle|sit(ting)?|seated|stand(ing)?|l(y|ay)ing|rest(ing)?|sleep(ing)?"},
    };

    private Roles() {}

    /** Returns the role of `label` in a model file of format 1 or 2, which stores no roles. */
    static String infer(String label, String family) {
        for (String name : new String[] {family, label}) {
            for (String[] entry : PATTERN_BY_ROLE) {
                Pattern word = Pattern.compile("(^|[^a-z])(" + entry[1] + ")($|[^a-z])");
                if (word.matcher(name.toLowerCase(Locale.ROOT)).find()) {
                    return entry[0];
                }
            }
        }
        return family.equals(label) ? NONE : VEHICLE;
    }
}
