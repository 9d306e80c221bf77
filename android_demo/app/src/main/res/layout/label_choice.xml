<?xml version="1.0" encoding="utf-8"?>
<Button xmlns:android="http://schemas.android.com/apk/res/android"
    style="@style/Action.Quiet" android:layout_width="0dp" android:layout_columnWeight="1"
    android:layout_margin="3dp" android:layout_marginTop="3dp"
    android:ellipsize="end" android:maxLines="1" android:minWidth="0dp" android:padding="4dp" android:textSize="14sp" />
