package tcmh.demo;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import tcmh.core.ModelSpec;

/** Legs in the columns of `tcmh legs --format csv`. No recording is kept, so seconds count from the first leg. */
final class LegsCsv {
    private static final String HEADER = "recording,trip,start_s,end_s,started_at,finished_at,mode,family,confidence,"
            + "distance_m,mean_speed_m_s,co2_kg\n";
    private static final DateTimeFormatter MOMENT =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ssxxx", Locale.ROOT);

    private LegsCsv() {}

    static void write(List<Leg> legs, ZoneId zone, OutputStream out) throws IOException {
        StringBuilder rows = new StringBuilder(HEADER);
        for (Leg leg : legs) {
            long firstMs = legs.get(0).startMs;
            rows.append(String.format(Locale.ROOT, "tracker,%s,%.2f,%.2f,%s,%s,%s,%s,%.2f,,,\n",
                    leg.trip == 0 ? "" : leg.trip, (leg.startMs - firstMs) / 1e3, (leg.endMs - firstMs) / 1e3,
                    moment(leg.startMs, zone), moment(leg.endMs, zone),
                    text(leg.verdict.mode), text(leg.verdict.family),
                    leg.verdict.family.equals(ModelSpec.UNKNOWN) ? 0 : leg.verdict.confidence));
        }
        out.write(rows.toString().getBytes(StandardCharsets.UTF_8));
    }

    private static String moment(long timeMs, ZoneId zone) {
        return MOMENT.format(Instant.ofEpochMilli(timeMs + 500).atZone(zone)); // to the nearest second
    }

    /** A model's label stays one cell of text in a spreadsheet, and never becomes a formula. */
    private static String text(String label) {
        String cell = label.matches("(?s)[-=+@].*") ? "'" + label : label;
        return cell.matches("(?s).*[\",\r\n].*") ? '"' + cell.replace("\"", "\"\"") + '"' : cell;
    }
}
