package tcmh.core;

import org.json.JSONException;
import org.json.JSONObject;

/** How window probabilities become a steady mode. Mirrors runtime/spec.py. */
final class SmootherSpec {
    final double dwellS;
    final double evidenceWeight;
    final double probabilityFloor;
    final double switchRatio;
    final double enterConfidence;
    final double exitConfidence;
    final double modeMemoryS;
    final double maxStopS;
    final double maxPauseS;
    final double stopShare;
    final double transferShare;
    final double startShare;
    final double confidenceMemoryS;
    final double confidenceWeight;
    final double enterModeShare;
    final double exitModeShare;

    SmootherSpec(JSONObject document) throws JSONException {
        dwellS = document.getDouble("dwell_s");
        evidenceWeight = document.getDouble("evidence_weight");
        probabilityFloor = document.getDouble("probability_floor");
        switchRatio = document.getDouble("switch_ratio");
        enterConfidence = document.getDouble("enter_confidence");
        exitConfidence = document.getDouble("exit_confidence");
        modeMemoryS = document.getDouble("mode_memory_s");
        exitModeShare = document.has("exit_mode_share")
                ? document.getDouble("exit_mode_share") : 1 / (1 + document.getDouble("mode_switch_ratio"));
        maxStopS = document.getDouble("max_stop_s");
        // Format 1 lacks these, so they default to the values with which they have no effect.
        maxPauseS = document.optDouble("max_pause_s", 0);
        stopShare = document.optDouble("stop_share", 0);
        transferShare = document.optDouble("transfer_share", 1);
        startShare = document.optDouble("start_share", 1);
        confidenceMemoryS = document.optDouble("confidence_memory_s", 1);
        confidenceWeight = document.optDouble("confidence_weight", 0);
        enterModeShare = document.optDouble("enter_mode_share", 0);
    }
}
