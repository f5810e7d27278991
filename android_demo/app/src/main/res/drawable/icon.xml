<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp"
    android:height="48dp"
    android:viewportWidth="48"
    android:viewportHeight="48">
    <path android:fillColor="#1C1044" android:pathData="M0,0h48v48h-48z" />
    <path android:fillColor="#FB8761" android:pathData="M9,26h6v14h-6zM17,8h6v32h-6zM25,18h6v22h-6zM33,30h6v10h-6z" />
</vector>
