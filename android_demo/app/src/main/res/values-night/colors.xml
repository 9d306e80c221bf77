<?xml version="1.0" encoding="utf-8"?>
<resources>
    <color name="background">#0F1318</color>
    <color name="card">#1B2129</color>
    <color name="track">#2D3541</color>
    <color name="text">#E8ECF1</color>
    <color name="text_muted">#9CA7B4</color>
    <color name="accent">#5FD4C6</color>
    <color name="on_accent">#00312C</color>
    <color name="problem">#FFB4AB</color>
    <!-- By a label's place in the model, so a retrained model needs no change here. -->
    <array name="modes">
        <item>#9FB2CF</item>
        <item>#5CD08A</item>
        <item>#FF9466</item>
        <item>#E8C547</item>
        <item>#72B0FF</item>
        <item>#F58BC3</item>
        <item>#B79BFF</item>
        <item>#4FD0DE</item>
        <item>#CFA284</item>
        <item>#B4CF62</item>
        <item>#FF8A80</item>
        <item>#9498F0</item>
    </array>
</resources>
