<?xml version="1.0" encoding="utf-8"?>
<resources>
    <color name="background">#F2F4F7</color>
    <color name="card">#FFFFFF</color>
    <color name="track">#E4E8EE</color>
    <color name="text">#161B22</color>
    <color name="text_muted">#59636F</color>
    <color name="accent">#0B6B63</color>
    <color name="on_accent">#FFFFFF</color>
    <color name="problem">#B3261E</color>
    <!-- By a label's place in the model, so a retrained model needs no change here. -->
    <array name="modes">
        <item>#5F7391</item>
        <item>#1E8A4C</item>
        <item>#D1480F</item>
        <item>#9A7400</item>
        <item>#1F6FD6</item>
        <item>#C2327F</item>
        <item>#7A4FD0</item>
        <item>#008592</item>
        <item>#8A5A3C</item>
        <item>#66801A</item>
        <item>#B3261E</item>
        <item>#3B3F9E</item>
    </array>
</resources>
