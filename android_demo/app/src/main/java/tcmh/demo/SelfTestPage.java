package tcmh.demo;

import android.content.Intent;
import android.view.View;
import android.widget.TextView;
import java.io.IOException;
import tcmh.android.DeviceReport;
import tcmh.android.TfliteModel;
import tcmh.core.SelfTest;

/** Parity with the converter's machine, latency, and the device report, on this phone. */
final class SelfTestPage extends Page {
    SelfTestPage(MainActivity activity) {
        super(activity, R.id.self_test_tab, R.id.self_test_page, R.id.run_self_test, R.id.share_report);
    }

    @Override
    public void onClick(View button) {
        if (button.getId() == R.id.share_report) {
            Intent share = new Intent(Intent.ACTION_SEND).setType("text/plain")
                    .putExtra(Intent.EXTRA_TEXT, app.deviceReport);
            activity.startActivity(Intent.createChooser(share, null));
            return;
        }
        app.isSelfTesting = true;
        app.selfTest = null;
        app.changed();
        new Thread("tcmh-self-test") {
            @Override
            public void run() {
                try (TfliteModel model = app.openModel()) {
                    SelfTest result = new SelfTest(model);
                    finish(result, DeviceReport.create(app, model.spec().name, result));
                } catch (IOException | InterruptedException | RuntimeException error) {
                    app.report(app.getString(R.string.self_test_failed, error.getMessage()));
                    finish(null, null);
                }
            }
        }.start();
    }

    private void finish(SelfTest result, String deviceReport) {
        app.mainThread.post(new Runnable() {
            @Override
            public void run() {
                app.isSelfTesting = false;
                app.selfTest = result;
                app.deviceReport = deviceReport;
                app.changed();
            }
        });
    }

    @Override
    void render() {
        SelfTest result = app.selfTest;
        TextView verdict = find(R.id.verdict);
        find(R.id.run_self_test).setEnabled(!app.isSelfTesting);
        setVisible(find(R.id.results_card), result != null);
        setVisible(find(R.id.report_card), result != null);
        if (result == null) {
            setText(verdict, string(app.isSelfTesting ? R.string.running : R.string.not_run));
            verdict.setTextColor(activity.getColor(R.color.text_muted));
            return;
        }
        setText(verdict, string(result.passed() ? R.string.passed : R.string.failed));
        verdict.setTextColor(activity.getColor(result.passed() ? R.color.accent : R.color.problem));
        setText(find(R.id.device_report), app.deviceReport);
        try (Rows rows = new Rows(find(R.id.results))) {
            rows.addFact(string(R.string.model), app.spec.name);
            if (result.differences.length == 0) {
                rows.addFact(string(R.string.no_golden), "");
            }
            for (int index = 0; index < result.differences.length; index++) {
                rows.addFact(string(R.string.golden_window, index + 1),
                        string(R.string.difference, result.differences[index]));
            }
            rows.addFact(string(R.string.tolerance), string(R.string.up_to, SelfTest.TOLERANCE));
            rows.addFact(string(R.string.median_inference), string(R.string.milliseconds, result.medianMs));
            rows.addFact(string(R.string.slowest_inference), string(R.string.milliseconds, result.slowestMs));
        }
    }
}
