package tcmh.demo;

import android.content.Context;
import android.graphics.Canvas;
import android.graphics.Paint;
import android.util.AttributeSet;
import android.view.View;

/** The trip from left to right, each leg in its mode's colour. */
public final class TimelineView extends View {
    private final Paint paint = new Paint();
    private Trip trip;
    private Modes modes;

    public TimelineView(Context context, AttributeSet attributes) {
        super(context, attributes);
        setClipToOutline(true);
    }

    void show(Trip trip, Modes modes) {
        this.trip = trip;
        this.modes = modes;
        invalidate();
    }

    @Override
    protected void onDraw(Canvas canvas) {
        if (trip == null) {
            return;
        }
        float left = 0;
        for (Trip.Leg leg : trip.legs) {
            float right = left + (float) (getWidth() * leg.durationS / trip.durationS);
            paint.setColor(modes.color(leg.mode));
            canvas.drawRect(left, 0, right, getHeight(), paint);
            left = right;
        }
    }
}
