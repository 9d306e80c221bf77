<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="24dp" android:height="24dp" android:viewportWidth="24" android:viewportHeight="24">
    <path
        android:pathData="M2,12h4l3,-8l5,16l3,-8h5"
        android:strokeColor="#FFFFFF" android:strokeLineCap="round" android:strokeLineJoin="round"
        android:strokeWidth="2.2" />
</vector>
