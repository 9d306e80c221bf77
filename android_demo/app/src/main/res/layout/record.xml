<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    android:id="@+id/record_page" style="@style/Column">

    <LinearLayout style="@style/Card">
        <TextView android:id="@+id/record_heading" style="@style/Heading" />
        <TextView style="@style/Muted" android:text="@string/record_detail" />
        <GridLayout
            android:id="@+id/label_choices" style="@style/Wide" android:layout_marginVertical="8dp"
            android:columnCount="4" />
        <EditText
            android:id="@+id/label" style="@style/Wide" android:hint="@string/label"
            android:importantForAutofill="no" android:inputType="text" android:minHeight="48dp" />
        <Button android:id="@+id/record" style="@style/Action" />
    </LinearLayout>

    <LinearLayout style="@style/Card">
        <TextView style="@style/Heading" android:text="@string/recordings" />
        <TextView android:id="@+id/recordings_detail" style="@style/Muted" />
        <LinearLayout android:id="@+id/recordings" style="@style/Column" />
        <Button android:id="@+id/export_all" style="@style/Action.Quiet" android:text="@string/export_all" />
    </LinearLayout>
</LinearLayout>
