<?xml version="1.0" encoding="UTF-8"?>
<!-- Only fetches what ../check needs, into ../.tools/jars. tools.sha256 pins each file. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tflite.mel</groupId>
  <artifactId>check-tools</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <kotlin>2.2.21</kotlin>
    <tflite>2.16.1</tflite>
  </properties>

  <build>
    <directory>../.tools/maven</directory>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>2.8</version>
        <configuration>
          <outputDirectory>../.tools/jars</outputDirectory>
          <stripVersion>true</stripVersion>
          <overWriteReleases>true</overWriteReleases>
          <artifactItems>
            <!-- The compiler, and what it runs on. -->
            <artifactItem>
              <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-compiler-embeddable</artifactId><version>${kotlin}</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-stdlib</artifactId><version>${kotlin}</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-script-runtime</artifactId><version>${kotlin}</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-reflect</artifactId><version>${kotlin}</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.jetbrains.kotlinx</groupId><artifactId>kotlinx-coroutines-core-jvm</artifactId><version>1.8.0</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.jetbrains</groupId><artifactId>annotations</artifactId><version>13.0</version>
            </artifactItem>
            <!-- The last standard library without invokedynamic, which the dexer cannot turn into Android's code. -->
            <artifactItem>
              <groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-stdlib</artifactId><version>1.9.25</version>
              <destFileName>stdlib-for-apk.jar</destFileName>
            </artifactItem>
            <!-- Android's API at the app's targetSdk and at its minSdk. -->
            <artifactItem>
              <groupId>org.robolectric</groupId><artifactId>android-all</artifactId><version>16-robolectric-13921718</version>
              <destFileName>android-36.jar</destFileName>
            </artifactItem>
            <artifactItem>
              <groupId>org.robolectric</groupId><artifactId>android-all</artifactId><version>7.0.0_r1-robolectric-r1</version>
              <destFileName>android-24.jar</destFileName>
            </artifactItem>
            <!-- The Interpreter API and its native code. LiteRT's own AAR, with the same API, is only in Google's repository. -->
            <artifactItem>
              <groupId>org.tensorflow</groupId><artifactId>tensorflow-lite</artifactId><version>${tflite}</version>
              <type>aar</type>
            </artifactItem>
            <artifactItem>
              <groupId>org.tensorflow</groupId><artifactId>tensorflow-lite-api</artifactId><version>${tflite}</version>
              <type>aar</type>
            </artifactItem>
            <!-- Tests. -->
            <artifactItem>
              <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
            </artifactItem>
            <artifactItem>
              <groupId>org.hamcrest</groupId><artifactId>hamcrest-core</artifactId><version>1.3</version>
            </artifactItem>
            <artifactItem>
              <groupId>net.java.dev.jna</groupId><artifactId>jna</artifactId><version>5.18.1</version>
            </artifactItem>
          </artifactItems>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
