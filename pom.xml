<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>cortado</groupId>
  <artifactId>cortado</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <name>Cortado</name>
  <description>Neural networks as Spark ML pipeline stages.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>

  <modules>
    <module>kernels</module>
    <module>gpu-runtime</module>
    <module>spark-stages</module>
    <module>examples</module>
    <module>integration-tests</module>
  </modules>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.release>17</maven.compiler.release>
    <!-- The tag of the tests that only the profile slow runs, such as those of faults on a cluster. -->
    <cortado.leftOut>slow</cortado.leftOut>
    <root>${maven.multiModuleProjectDirectory}</root>
    <!-- A jar built on this Spark also runs on 4.1 and 4.3. Arrow, Jackson, Netty and Scala are its versions. -->
    <spark.version>4.0.5</spark.version>
    <scala.version>2.13.16</scala.version>
    <arrow.version>18.1.0</arrow.version>
    <jackson.version>2.18.6</jackson.version>
    <netty.version>4.1.118.Final</netty.version>
    <slf4j.version>2.0.16</slf4j.version>
    <protobuf.version>4.33.5</protobuf.version>
    <cortado.testJvm/>
    <!-- Short Spark jobs gain less from the optimising compiler than it takes from them. -->
    <cortado.quickJvm>-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m</cortado.quickJvm>
    <errorprone>-Xplugin:ErrorProne -XepDisableWarningsInGeneratedCode -XepExcludedPaths:.*/generated-sources/.*</errorprone>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>5.14.5</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>com.fasterxml.jackson</groupId>
        <artifactId>jackson-bom</artifactId>
        <version>${jackson.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>io.netty</groupId>
        <artifactId>netty-bom</artifactId>
        <version>${netty.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.apache.spark</groupId>
        <artifactId>spark-mllib_2.13</artifactId>
        <version>${spark.version}</version>
        <scope>provided</scope>
      </dependency>
      <dependency>
        <!-- Maven would otherwise pick an older one than Spark was compiled with. -->
        <groupId>org.scala-lang</groupId>
        <artifactId>scala-library</artifactId>
        <version>${scala.version}</version>
      </dependency>
      <dependency>
        <groupId>cortado</groupId>
        <artifactId>kernels</artifactId>
        <version>${project.version}</version>
        <type>test-jar</type>
        <scope>test</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.0</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>${slf4j.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <version>3.27.6</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.14.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <version>3.8.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.4</version>
          <configuration>
            <argLine>"@${root}/.mvn/spark.options" -Xmx3g ${cortado.testJvm}</argLine>
            <environmentVariables>
              <!-- Empty unless kernels/src/test/stand-in/build found its tools. -->
              <LD_LIBRARY_PATH>${root}/kernels/target/stand-in/lib:${env.LD_LIBRARY_PATH}</LD_LIBRARY_PATH>
              <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
              <!-- The stand-in is slow, and has no timings to choose kernels by. -->
              <CORTADO_CUDA_TUNE>0</CORTADO_CUDA_TUNE>
              <!-- Tests run more threads than a small host has cores, so idle ones must not spin. -->
              <OMP_WAIT_POLICY>passive</OMP_WAIT_POLICY>
            </environmentVariables>
            <systemPropertyVariables>
              <cortado.root>${root}</cortado.root>
              <junit.jupiter.execution.timeout.default>4m</junit.jupiter.execution.timeout.default>
            </systemPropertyVariables>
            <excludedGroups>${cortado.leftOut}</excludedGroups>
            <forkedProcessTimeoutInSeconds>900</forkedProcessTimeoutInSeconds>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <profile>
      <id>slow</id>
      <properties>
        <cortado.leftOut/>
      </properties>
    </profile>
    <profile>
      <!-- Formatting and Error Prone on all code; NullAway and javac's warnings on source. -->
      <id>lint</id>
      <build>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <version>3.0.0</version>
            <configuration>
              <java>
                <googleJavaFormat>
                  <version>1.28.0</version>
                  <reflowLongStrings>true</reflowLongStrings>
                </googleJavaFormat>
              </java>
            </configuration>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <compilerArgs>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths>
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>2.42.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.13.2</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <!-- classfile and path report on other people's jars. -->
                    <arg>-Xlint:all,-processing,-classfile,-path</arg>
                    <arg>${errorprone} -XepOpt:NullAway:AnnotatedPackages=cortado</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${errorprone} -Xep:NullAway:OFF</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
