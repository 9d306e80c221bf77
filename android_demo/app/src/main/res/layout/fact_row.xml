<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android"
    style="@style/Wide" android:gravity="center_vertical" android:paddingVertical="2dp">
    <TextView android:id="@+id/name" style="@style/Body" android:layout_width="0dp" android:layout_weight="1" />
    <TextView android:id="@+id/value" style="@style/Muted" android:layout_width="wrap_content" />
</LinearLayout>
