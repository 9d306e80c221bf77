<?xml version="1.0" encoding="utf-8"?>
<resources>
    <!-- Before API 27 the buttons of the navigation bar are always white, so the bar stays black. -->
    <style name="Bars" parent="Base">
        <item name="android:navigationBarColor">@color/card</item>
        <item name="android:windowLightNavigationBar">@bool/is_light</item>
    </style>
</resources>
