package tcmh.demo;

import android.app.AlertDialog;
import android.text.format.DateFormat;
import android.view.View;
import android.widget.TextView;
import java.io.IOException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tcmh.android.Tracker;
import tcmh.android.Usage;
import tcmh.core.ModelSpec;
import tcmh.core.SensorKind;

/** The tracker's switch, the day's trips and legs, and what finding them cost. */
final class TodayPage extends Page {
    private final Exporter exporter;
    private final Modes modes;

    TodayPage(MainActivity activity, Exporter exporter) {
        super(activity, R.id.today_tab, R.id.today_page, R.id.track, R.id.export_legs);
        this.exporter = exporter;
        modes = new Modes(activity, app.spec.labels);
    }

    @Override
    public void onClick(View button) {
        if (button.getTag() instanceof Leg) {
            offerCorrection((Leg) button.getTag());
        } else if (button.getId() == R.id.export_legs) {
            exporter.askForLegs();
        } else if (Tracker.isOn(app)) {
            Tracker.stop(app);
        } else {
            Tracker.start(app, DiaryKeeper.class);
            activity.askToNotify();
        }
        app.changed();
    }

    @Override
    void render() {
        long nowMs = System.currentTimeMillis();
        List<Leg> legs = new ArrayList<>();
        try {
            legs = app.diary.legs(nowMs);
        } catch (IOException error) {
            app.problem = string(R.string.diary_failed, error.getMessage());
        }
        Leg last = legs.isEmpty() ? null : legs.get(legs.size() - 1);
        renderNow(last != null && last.endMs >= nowMs ? last : null);
        setNotes(find(R.id.tracker_notes), app.trackerNotes);
        renderTrips(legs);
        setVisible(find(R.id.export_legs), last != null);
        renderUsage(R.id.cost_today, Tracker.usage(app, LocalDate.now()));
        Usage yesterday = Tracker.usage(app, LocalDate.now().minusDays(1));
        setVisible(find(R.id.yesterday_card), yesterday.wakeLockS() > 0);
        renderUsage(R.id.cost_yesterday, yesterday);
    }

    private void offerCorrection(Leg leg) {
        String[] titles = app.spec.labels.stream().map(Modes::title).toArray(String[]::new);
        AlertDialog.Builder dialog = new AlertDialog.Builder(activity)
                .setTitle(string(R.string.correct_title, timeOfDay(leg.startMs)))
                .setItems(titles, (source, index) -> correct(leg, app.spec.labels.get(index)))
                .setNegativeButton(android.R.string.cancel, null);
        if (leg.isCorrected) {
            dialog.setNeutralButton(R.string.undo_correction, (source, button) -> correct(leg, ModelSpec.UNKNOWN));
        }
        dialog.show();
    }

    private void correct(Leg leg, String mode) {
        try {
            app.diary.correct(leg, mode);
        } catch (IOException error) {
            app.problem = string(R.string.diary_failed, error.getMessage());
        }
        app.changed();
    }

    private void renderNow(Leg current) {
        boolean isOn = Tracker.isOn(app);
        String mode = ModelSpec.UNKNOWN;
        String headline = string(R.string.off);
        String detail = string(R.string.off_detail);
        if (isOn && app.trackerProblem != null) {
            headline = Modes.title(mode);
            detail = sentence(app.trackerProblem);
        } else if (isOn && current == null) {
            headline = string(R.string.listening);
            detail = string(R.string.listening_detail, app.spec.signal.windowS);
        } else if (isOn) {
            mode = current.verdict.describe();
            headline = Modes.title(mode);
            detail = string(R.string.since, timeOfDay(current.startMs));
        }
        TextView title = find(R.id.tracked_mode);
        setText(title, headline);
        title.setTextColor(modes.color(mode));
        setText(find(R.id.tracked_detail), detail);
        setText(find(R.id.track), string(isOn ? R.string.stop_tracking : R.string.start_tracking));
    }

    private void renderTrips(List<Leg> legs) {
        long midnightMs = LocalDate.now().atStartOfDay(ZoneId.systemDefault()).toInstant().toEpochMilli();
        Map<Integer, List<Leg>> trips = new TreeMap<>();
        List<Leg> correctedStays = new ArrayList<>(); // in no trip, but listed so that the correction can be undone
        for (Leg leg : legs) {
            if (leg.trip == 0 && leg.isCorrected && leg.endMs > midnightMs) {
                correctedStays.add(leg);
            } else if (leg.trip != 0 && leg.endMs > midnightMs) {
                trips.putIfAbsent(leg.trip, new ArrayList<Leg>());
                trips.get(leg.trip).add(leg);
            }
        }
        try (Rows rows = new Rows(find(R.id.legs))) {
            if (trips.isEmpty()) {
                rows.addHeading(string(R.string.no_trips), "");
            }
            int number = 0;
            for (List<Leg> trip : trips.values()) {
                long startMs = trip.get(0).startMs;
                long lengthMs = trip.get(trip.size() - 1).endMs - startMs;
                rows.addHeading(string(R.string.trip_title, ++number, timeOfDay(startMs)), length(lengthMs / 1e3));
                for (Leg leg : trip) {
                    renderLeg(rows, leg, (leg.endMs - leg.startMs) / (double) Math.max(lengthMs, 1));
                }
            }
            for (Leg stay : correctedStays) {
                rows.addHeading(string(R.string.stay_title, timeOfDay(stay.startMs)), "");
                renderLeg(rows, stay, 1);
            }
        }
        setVisible(find(R.id.correct_hint), !trips.isEmpty());
    }

    private void renderLeg(Rows rows, Leg leg, double fraction) {
        String mode = leg.verdict.describe();
        String title = leg.isCorrected ? string(R.string.corrected, Modes.title(mode)) : Modes.title(mode);
        View row = rows.addBar(title, length((leg.endMs - leg.startMs) / 1e3), fraction, modes.color(mode));
        row.setMinimumHeight(activity.getResources().getDimensionPixelSize(R.dimen.touch_target));
        row.setTag(leg);
        row.setOnClickListener(this);
    }

    private void renderUsage(int columnId, Usage usage) {
        try (Rows rows = new Rows(find(columnId))) {
            rows.addFact(string(R.string.wake_lock), length(usage.wakeLockS()));
            for (SensorKind sensor : SensorKind.values()) {
                if (sensor != SensorKind.LINEAR_ACCELERATION) { // the tracker never turns it on
                    rows.addFact(Modes.title(sensor.id), length(usage.sensorS(sensor)));
                }
            }
        }
    }

    private String timeOfDay(long timeMs) {
        return DateFormat.getTimeFormat(activity).format(new Date(timeMs));
    }

    private String length(double seconds) {
        long minutes = Math.round(seconds / 60);
        if (seconds < 59.5) {
            return string(R.string.seconds, Math.round(seconds));
        }
        return minutes < 100 ? string(R.string.minutes, minutes) : string(R.string.hours, minutes / 60.0);
    }
}
