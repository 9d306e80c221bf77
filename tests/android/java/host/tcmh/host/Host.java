package tcmh.host;

import android.content.Context;
import android.util.Log;
import tcmh.android.Tracker;
import tcmh.core.Transition;

/** The smallest app that uses the tracker. Nothing calls its listener's constructor, so R8 would remove it. */
public final class Host {
    public static final class ModeLogger implements Tracker.Listener {
        @Override
        public void onTransition(Context context, Transition transition) {
            Log.i("travel", transition.describe());
        }
    }

    private Host() {}

    public static void startTracking(Context context) {
        Tracker.start(context, ModeLogger.class);
    }
}
