<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:id="@+id/today_page" style="@style/Column">

    <LinearLayout style="@style/Card">
        <TextView android:id="@+id/tracked_mode" style="@style/Headline" />
        <TextView android:id="@+id/tracked_detail" style="@style/Caption" />
        <Button android:id="@+id/track" style="@style/Action" />
        <TextView android:id="@+id/tracker_notes" style="@style/Caption" android:layout_marginTop="12dp" />
    </LinearLayout>

    <LinearLayout style="@style/Card">
        <LinearLayout android:id="@+id/legs" style="@style/Column" />
        <TextView android:id="@+id/correct_hint" style="@style/Caption" android:text="@string/correct_hint" />
        <Button android:id="@+id/export_legs" style="@style/Action.Quiet" android:text="@string/export_legs" />
    </LinearLayout>

    <LinearLayout style="@style/Card">
        <TextView style="@style/Heading" android:text="@string/cost_today" />
        <LinearLayout android:id="@+id/cost_today" style="@style/Column" />
    </LinearLayout>

    <LinearLayout android:id="@+id/yesterday_card" style="@style/Card">
        <TextView style="@style/Heading" android:text="@string/cost_yesterday" />
        <LinearLayout android:id="@+id/cost_yesterday" style="@style/Column" />
    </LinearLayout>
</LinearLayout>
