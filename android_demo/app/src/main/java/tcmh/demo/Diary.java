package tcmh.demo;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import tcmh.core.ModelSpec;
import tcmh.core.Roles;
import tcmh.core.Transition;

/**
 * The tracker's transitions and the user's corrections, each in a file of rows [mode, family, confidence, timeMs,
 * role]. The role is stored because a later model may lack the label. Any thread may use it.
 */
final class Diary {
    /** The first release stored no roles, and knew one stationary family, whatever its model. */
    private static final Map<String, String> ROLE_BY_LEGACY_FAMILY =
            Collections.singletonMap("still", Roles.STATIONARY);

    private final File transitionsFile;
    private final File correctionsFile;
    /** Null if the model cannot be used. */
    private final ModelSpec spec;
    private final Map<String, String> roleByFamily = new HashMap<>(ROLE_BY_LEGACY_FAMILY);
    /** Null until someone looks: in the background, the app only appends. */
    private List<Transition> transitions;
    private List<Transition> corrections;

    Diary(File filesDir, ModelSpec spec) {
        this.spec = spec;
        transitionsFile = new File(filesDir, "transitions.jsonl");
        correctionsFile = new File(filesDir, "corrections.jsonl");
    }

    synchronized void add(Transition transition) throws IOException {
        if (transitions != null) {
            transitions.add(transition);
        }
        append(transitionsFile, transition);
    }

    /** Sets the mode of `leg` to a label of the model, or back to the detected one if `mode` is "unknown". */
    synchronized void correct(Leg leg, String mode) throws IOException {
        Transition correction = new Transition(mode, spec.getFamily(mode), 1, leg.startMs);
        append(correctionsFile, correction);
        corrections.add(correction);
    }

    /** The last one ends at `nowMs`. */
    synchronized List<Leg> legs(long nowMs) throws IOException {
        if (transitions == null) {
            corrections = read(correctionsFile);
            transitions = read(transitionsFile);
        }
        return Leg.from(transitions, corrections, nowMs, this::getRole);
    }

    private String getRole(String family) {
        String role = spec == null ? Roles.NONE : spec.getRole(family);
        return role.equals(Roles.NONE) ? roleByFamily.getOrDefault(family, role) : role;
    }

    private void append(File file, Transition transition) throws IOException {
        JSONArray row = new JSONArray().put(transition.mode).put(transition.family)
                .put((Object) transition.confidence).put(transition.timeMs).put(getRole(transition.family));
        // The line break comes first, so that a line cut short by a flat battery spoils no other.
        byte[] line = ("\n" + row).getBytes(StandardCharsets.UTF_8);
        Files.write(file.toPath(), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    private List<Transition> read(File file) throws IOException {
        List<Transition> read = new ArrayList<>();
        byte[] lines = file.exists() ? Files.readAllBytes(file.toPath()) : new byte[0];
        for (String line : new String(lines, StandardCharsets.UTF_8).split("\n")) {
            try {
                JSONArray row = new JSONArray(line);
                read.add(new Transition(row.getString(0), row.getString(1), row.getDouble(2), row.getLong(3)));
                if (!row.isNull(4)) {
                    roleByFamily.put(row.getString(1), row.getString(4));
                }
            } catch (JSONException cutShort) {
                // The leg before it runs on to the next transition.
            }
        }
        return read;
    }
}
