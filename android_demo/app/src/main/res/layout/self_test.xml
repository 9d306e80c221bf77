<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:id="@+id/self_test_page" style="@style/Column">

    <LinearLayout style="@style/Card">
        <TextView android:id="@+id/verdict" style="@style/Headline" />
        <TextView style="@style/Caption" android:text="@string/self_test_detail" />
        <Button android:id="@+id/run_self_test" style="@style/Action" android:text="@string/run_self_test" />
    </LinearLayout>

    <LinearLayout android:id="@+id/results_card" style="@style/Card">
        <TextView style="@style/Heading" android:text="@string/results" />
        <LinearLayout android:id="@+id/results" style="@style/Column" />
    </LinearLayout>

    <LinearLayout android:id="@+id/report_card" style="@style/Card">
        <TextView style="@style/Heading" android:text="@string/device_report" />
        <TextView android:id="@+id/device_report" style="@style/Muted" android:textIsSelectable="true" />
        <Button android:id="@+id/share_report" style="@style/Action.Quiet" android:text="@string/share_report" />
    </LinearLayout>
</LinearLayout>
