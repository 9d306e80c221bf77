<?xml version="1.0" encoding="utf-8"?>
<selector xmlns:android="http://schemas.android.com/apk/res/android">
    <item android:color="@color/track" android:state_checked="true" />
    <item android:color="@android:color/transparent" />
</selector>
