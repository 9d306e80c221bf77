<?xml version="1.0" encoding="utf-8"?>
<resources>
    <bool name="is_light">false</bool>
    <style name="Base" parent="android:Theme.Material.NoActionBar" />
</resources>
