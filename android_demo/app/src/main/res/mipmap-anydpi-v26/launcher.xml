<?xml version="1.0" encoding="utf-8"?>
<adaptive-icon xmlns:android="http://schemas.android.com/apk/res/android">
    <background><color android:color="#0B6B63" /></background>
    <foreground><inset android:drawable="@drawable/wave" android:inset="29%" /></foreground>
</adaptive-icon>
