package tcmh.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.robolectric.Shadows.shadowOf;

import android.app.AlertDialog;
import android.view.ViewGroup;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.After;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.shadows.ShadowAlertDialog;
import tcmh.core.Roles;
import tcmh.core.SensorKind;
import tcmh.core.Transition;

@RunWith(RobolectricTestRunner.class)
public class TodayTest {
    @After
    public void restoreDefaults() {
        Locale.setDefault(Locale.US);
    }

    @Test
    public void tripsAreKeptAcrossRestartsShownAndExported() throws Exception {
        Phone phone = new Phone(SensorKind.values());
        assertEquals(List.of("No trips yet today"), List.copyOf(phone.rows(R.id.legs).keySet()));
        long eightMs = LocalDate.now().atTime(8, 0).atZone(ZoneId.systemDefault()).toInstant().toEpochMilli();
        String day = "-900 run run, -880 still still, 0 walk walk, 6 still still, 9 unknown road, 10 bus road, "
                + "20 unknown unknown, 21 unknown road, 31 walk walk, 35 still still, 50 unknown unknown, "
                + "60 still still, 150 unknown rail, 162 bike bike, 176 still still, 200 unknown unknown";
        for (String change : day.split(", ")) {
            String[] words = change.split(" ");
            long timeMs = eightMs + 60_000L * Integer.parseInt(words[0]);
            new DiaryKeeper().onTransition(phone.app, new Transition(words[1], words[2], 0.9, timeMs));
            if (words[0].equals("31")) { // a flat battery
                File file = new File(phone.app.getFilesDir(), "transitions.jsonl");
                Files.writeString(file.toPath(), "\n[\"run\",\"run\",0.9,17", StandardOpenOption.APPEND);
            }
        }
        phone.app.onCreate();
        phone.screen.recreate();
        List<String> rows = new ArrayList<>(phone.rowTexts(R.id.legs));
        rows.replaceAll(row -> row.replaceAll("\\hAM", ""));
        assertEquals(List.of("Trip 1 · 8:00: 35 min", "Walk: 6 min", "Still: 3 min", "Bus: 22 min", "Walk: 4 min",
                "Trip 2 · 10:30: 26 min", "Rail vehicle: 12 min", "Bike: 14 min"), rows);

        Locale.setDefault(Locale.forLanguageTag("ar-EG")); // other digits, and another decimal sign
        phone.tap(R.id.export_legs);
        phone.saveAs(Files.newOutputStream(Phone.FOLDER.resolve("legs.csv")));
        Locale.setDefault(Locale.US);

        phone.tap(R.id.track);
        assertEquals("Listening", phone.text(R.id.tracked_mode));
        phone.sensorManager.live(phone, "still.bin", 11);
        assertEquals("Still", phone.text(R.id.tracked_mode));
        phone.screen.recreate();
        assertTrue(phone.rows(R.id.cost_today).get("Wake lock").matches("[56] s"));
        assertEquals("0 s", phone.rows(R.id.cost_today).get("Gyroscope"));
        phone.screenshot("today");
        RuntimeEnvironment.setQualifiers("+night");
        phone.screen.configurationChange().visible();
        phone.screenshot("today-night");
        phone.tap(R.id.track);
        assertEquals("Off", phone.text(R.id.tracked_mode));
    }

    @Test
    public void tappingALegCorrectsItsModeOnThePageAndInTheExport() throws Exception {
        Phone phone = new Phone();
        long startMs = System.currentTimeMillis() - 1_800_000;
        phone.app.diary.add(new Transition("walk", "walk", 0.9, startMs));
        phone.app.diary.add(new Transition("unknown", "road", 0.6, startMs + 600_000));
        phone.app.changed();
        shadowOf(tapLeg(phone, 2)).clickOnItem(phone.app.spec.labels.indexOf("train"));
        shadowOf(tapLeg(phone, 1)).clickOnItem(phone.app.spec.labels.indexOf("still"));
        phone.app.diary.add(new Transition("bus", "road", 0.8, startMs + 900_000)); // the ride goes on
        phone.app.onCreate();
        phone.screen.recreate();
        assertEquals("20 min", phone.rows(R.id.legs).get("Train (corrected)"));
        assertEquals("10 min", phone.rows(R.id.legs).get("Still (corrected)"));
        phone.screenshot("corrected");

        tapLeg(phone, 3).getButton(AlertDialog.BUTTON_NEUTRAL).performClick();
        phone.settle();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        phone.tap(R.id.export_legs);
        phone.saveAs(out);
        assertTrue(out.toString(), out.toString()
                .matches(".*\ntracker,1,.*,walk,walk,0.90,,,\ntracker,1,.*,train,rail,1.00,,,\n"));
    }

    @Test
    public void legsStoredByTheFirstReleaseOpenUnchangedWithOrWithoutTheirModel() throws Exception {
        File directory = Phone.FOLDER.resolve("format2").toFile();
        List<String> expected = Files.readAllLines(new File(directory, "legs.csv").toPath());
        for (Diary diary : List.of(new Diary(directory, new Phone().app.spec), new Diary(directory, null))) {
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            LegsCsv.write(diary.legs(System.currentTimeMillis()), ZoneOffset.UTC, out);
            assertEquals(expected, out.toString().lines().map(row -> row.replaceAll("(,[^,]*){3}$", "")).toList());
        }
    }

    @Test
    public void storedRoleKeepsAStayOutOfTripsAfterTheModelIsReplaced() throws Exception {
        Phone phone = new Phone();
        Files.writeString(new File(phone.app.getFilesDir(), "transitions.jsonl").toPath(), """
                ["a","a",1,0,"on_foot"]
                ["b","b",1,600000,"stationary"]
                ["a","a",1,1200000,"on_foot"]""");
        phone.app.onCreate();
        assertEquals(List.of(1, 0, 2), phone.app.diary.legs(1_800_000).stream().map(leg -> leg.trip).toList());
    }

    private static AlertDialog tapLeg(Phone phone, int rowIndex) {
        phone.tap(phone.screen.get().<ViewGroup>findViewById(R.id.legs).getChildAt(rowIndex));
        return ShadowAlertDialog.getLatestAlertDialog();
    }

    @Test
    public void labelStaysTextInASpreadsheet() throws Exception {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        List<Transition> transitions = List.of(new Transition("=A1,\"b\"", "road", 1, 0));
        LegsCsv.write(Leg.from(transitions, List.of(), 1000, family -> Roles.VEHICLE), ZoneOffset.UTC, out);
        assertTrue(out.toString().endsWith("01+00:00,\"'=A1,\"\"b\"\"\",road,1.00,,,\n"));
    }
}
