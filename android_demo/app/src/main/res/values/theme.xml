<?xml version="1.0" encoding="utf-8"?>
<resources>
    <!-- The bars' colours are from the spectrogram's colour map, and dark enough for text on top. -->
    <color name="background">#0E0B1A</color>
    <color name="panel">#1E1932</color>
    <color name="bar">#812581</color>
    <color name="bar_heard">#B5367A</color>
    <color name="bar_other">#3D3659</color>
    <color name="accent">#FEC287</color>
    <color name="text">#F5F2FA</color>
    <color name="faint_text">#ABA4C2</color>

    <dimen name="corner">6dp</dimen>
    <dimen name="score_text">16sp</dimen>

    <style name="Demo" parent="@android:style/Theme.Material.NoActionBar">
        <item name="android:windowBackground">@color/background</item>
        <item name="android:statusBarColor">@color/background</item>
        <item name="android:navigationBarColor">@color/background</item>
        <item name="android:colorAccent">@color/accent</item>
    </style>

    <style name="Action" parent="@android:style/Widget.Material.Button.Borderless.Colored">
        <item name="android:layout_width">0dp</item>
        <item name="android:layout_height">wrap_content</item>
        <item name="android:layout_weight">1</item>
    </style>
</resources>
