<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>cortado</groupId>
    <artifactId>cortado</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>spark-stages</artifactId>
  <description>The Spark ML stages, their workers and aggregator, and the Spark commands.</description>

  <properties>
    <cortado.testJvm>${cortado.quickJvm}</cortado.testJvm>
  </properties>

  <dependencies>
    <dependency>
      <groupId>cortado</groupId>
      <artifactId>gpu-runtime</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>me.tongfei</groupId>
      <artifactId>progressbar</artifactId>
      <version>0.10.1</version>
    </dependency>
    <dependency>
      <!-- The JDK's own reader refuses CMYK and several other kinds of JPEG. -->
      <groupId>com.twelvemonkeys.imageio</groupId>
      <artifactId>imageio-jpeg</artifactId>
      <version>3.15.0</version>
    </dependency>
    <dependency>
      <groupId>com.drewnoakes</groupId>
      <artifactId>metadata-extractor</artifactId>
      <version>2.22.0</version>
    </dependency>
    <dependency>
      <groupId>com.github.spullara.mustache.java</groupId>
      <artifactId>compiler</artifactId>
      <version>0.9.14</version>
    </dependency>
    <dependency>
      <!-- The report embeds this script to draw its charts. -->
      <groupId>org.webjars.npm</groupId>
      <artifactId>uplot</artifactId>
      <version>1.6.30</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_2.13</artifactId>
    </dependency>
    <dependency>
      <groupId>cortado</groupId>
      <artifactId>kernels</artifactId>
      <type>test-jar</type>
    </dependency>
  </dependencies>

  <build>
    <finalName>cortado-stages</finalName>
    <plugins>
      <plugin>
        <!-- The launcher reads these two lists. -->
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <id>cortado-jars</id>
            <phase>package</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <excludeArtifactIds>protobuf-java</excludeArtifactIds>
              <outputFile>${project.build.directory}/cortado.classpath</outputFile>
            </configuration>
          </execution>
          <execution>
            <id>spark-jars</id>
            <phase>package</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>compile</includeScope>
              <excludeGroupIds>cortado,org.bytedeco,org.jcuda,net.java.dev.jna,info.picocli,me.tongfei,org.jline,org.jspecify,com.twelvemonkeys,com.drewnoakes,com.adobe.xmp,com.github.spullara,org.webjars</excludeGroupIds>
              <outputFile>${project.build.directory}/spark.classpath</outputFile>
              <!-- Its age tells the launcher whether the build is current. -->
              <regenerateFile>true</regenerateFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
