package tcmh.demo;

import android.content.res.ColorStateList;
import android.view.LayoutInflater;
import android.view.View;
import android.view.ViewGroup;
import android.widget.ProgressBar;

/** Fills a column with rows of a name and a value, reusing the views from last time. */
final class Rows implements AutoCloseable {
    private final ViewGroup column;
    private int count;

    Rows(ViewGroup column) {
        this.column = column;
    }

    void addHeading(String name, String value) {
        add(R.layout.heading_row, name, value);
    }

    View addFact(String name, String value) {
        return add(R.layout.fact_row, name, value);
    }

    View addBar(String name, String value, double share, int color) {
        View row = add(R.layout.bar_row, name, value);
        ProgressBar bar = row.findViewById(R.id.bar);
        bar.setProgressTintList(ColorStateList.valueOf(color));
        bar.setProgress((int) Math.round(share * bar.getMax()));
        return row;
    }

    @Override
    public void close() {
        column.removeViews(count, column.getChildCount() - count);
    }

    private View add(int layout, String name, String value) {
        if (count == column.getChildCount() || !column.getChildAt(count).getTag(R.id.name).equals(layout)) {
            close();
            LayoutInflater.from(column.getContext()).inflate(layout, column);
            column.getChildAt(count).setTag(R.id.name, layout);
        }
        View row = column.getChildAt(count++);
        row.setSaveFromParentEnabled(false); // rows share their ids, so rotation would give all the last one's state
        Page.setText(row.findViewById(R.id.name), name);
        Page.setText(row.findViewById(R.id.value), value);
        return row;
    }
}
