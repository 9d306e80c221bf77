package tcmh.days;

import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONObject;
import tcmh.android.TfliteModel;
import tcmh.core.Metadata;
import tcmh.core.Model;

/** Replays the days of a JSON request through each of its phones, and prints what they reported and spent. */
public final class ReplayDays {
    public static void main(String[] arguments) throws Exception {
        JSONObject request = new JSONObject(Files.readString(Path.of(arguments[0])));
        byte[] bytes = Files.readAllBytes(Path.of(request.getString("model")));
        ByteBuffer file = ByteBuffer.allocateDirect(bytes.length).put(bytes).rewind();
        Model model = request.getBoolean("is_oracle") ? new Oracle(Metadata.readSpec(file)) : new TfliteModel(file);
        Days days = new Days(request);
        JSONArray phones = request.getJSONArray("phones");
        for (int index = 0; index < phones.length(); index++) {
            JSONObject kind = phones.getJSONObject(index);
            SimulatedPhone phone = new SimulatedPhone(days, kind);
            if (kind.getBoolean("is_continuous")) {
                phone.senseContinuously(model, request.getJSONArray("continuous_spans"));
            } else {
                phone.senseByNeed(model);
            }
            System.out.println(new JSONObject(Map.of("transitions", phone.transitions, "problems", phone.problems,
                    "costs", phone.costs, "plans", request.getBoolean("is_oracle") ? phone.plans : List.of())));
        }
    }
}
