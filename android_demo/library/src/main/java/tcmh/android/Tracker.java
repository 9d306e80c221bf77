package tcmh.android;

import android.app.Notification;
import android.content.Context;
import android.util.Log;
import java.time.LocalDate;
import tcmh.core.Transition;

/** Tells an app how its user travels, all day, across kills and reboots. Any thread may call it. */
public final class Tracker {
    /**
     * Must be a public class with a public constructor that takes nothing, because the tracker makes it anew when
     * Android restarts the process. It is called on the main thread, and the processor stays awake until it returns.
     */
    public interface Listener {
        void onTransition(Context context, Transition transition);

        /** Why no mode can be told or most trips will be missed, or null once that has ended. */
        default void onProblem(Context context, String problem) {
            if (problem != null) {
                Log.w(TAG, problem);
            }
        }

        /** Which sensor is being left out, and why. Tracking goes on without it. */
        default void onNote(Context context, String note) {
            Log.w(TAG, note);
        }

        /** A chance to reword or restyle the notification that Android requires. */
        default void onNotification(Context context, Transition latest, Notification.Builder notification) {}
    }

    /** The library's model. An app's own asset of this name replaces it. */
    public static final String MODEL_ASSET = "tcmh.tflite";
    static final String TAG = "tcmh";

    private Tracker() {}

    /** Call it while the app is on screen; Android may refuse at other times. Calling it again does no harm. */
    public static void start(Context context, Class<? extends Listener> listener) {
        TrackerState.of(context).turnOn(listener);
        TrackerService.resume(context);
    }

    /** The listener gets a last transition, to "unknown". */
    public static void stop(Context context) {
        TrackerState.of(context).turnOff();
        TrackerService.stop(context);
    }

    /** Whether it has been started, and not stopped since. */
    public static boolean isOn(Context context) {
        return TrackerState.of(context).isOn();
    }

    /** What tracking cost on a day of the last week. */
    public static Usage usage(Context context, LocalDate day) {
        return TrackerState.of(context).usage(day);
    }
}
