package tcmh.android;

import android.content.Context;
import android.util.Log;
import java.util.function.Consumer;

/** Converts exceptions into calls of {@link Tracker.Listener#onProblem}, so that none ends the host's process. */
final class Problems {
    interface Task {
        void run() throws Exception;
    }

    private Problems() {}

    /** Runs `task` and returns true, or reports its exception after `prefix` and returns false. Main thread only. */
    static boolean runOrReport(Context context, String prefix, Task task) {
        try {
            task.run();
            return true;
        } catch (Exception | LinkageError error) {
            report(context, prefix, error);
            return false;
        }
    }

    /** Runs `task` and logs its exception: for cleanup, which must continue past a failure. */
    static void runOrLog(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException error) {
            Log.e(Tracker.TAG, "ignored an exception", error);
        }
    }

    /** Passes the host's listener to `call`, and reports an exception from it. */
    static void callListener(Context context, Consumer<Tracker.Listener> call) {
        try {
            call.accept(TrackerState.of(context).listener());
        } catch (RuntimeException error) { // the message may hold travel data, so only the log gets it
            Log.e(Tracker.TAG, "the listener failed", error);
            report(context, "the listener threw " + error.getClass().getName());
        }
    }

    static void report(Context context, String prefix, Throwable error) {
        Log.e(Tracker.TAG, prefix, error);
        report(context, prefix + ": " + (error.getMessage() == null ? error : error.getMessage()));
    }

    /** Counts `problem` for the device report and passes it to the listener. Null means that it has ended. */
    static void report(Context context, String problem) {
        if (problem != null) {
            runOrLog(() -> TrackerState.of(context).addProblem(problem));
        }
        runOrLog(() -> TrackerState.of(context).listener().onProblem(context, problem));
    }
}
