<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>cortado</groupId>
    <artifactId>cortado</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>integration-tests</artifactId>
  <description>Conformance, cluster and packaging tests; benchmarks and the GPU check.</description>

  <properties>
    <!-- Not a library. -->
    <maven.source.skip>true</maven.source.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>cortado</groupId>
      <artifactId>spark-stages</artifactId>
      <version>${project.version}</version>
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
    <dependency>
      <groupId>cortado</groupId>
      <artifactId>gpu-runtime</artifactId>
      <type>test-jar</type>
      <!-- The GPU check writes its tiny models with it. -->
      <scope>compile</scope>
    </dependency>
    <dependency>
      <groupId>com.microsoft.onnxruntime</groupId>
      <artifactId>onnxruntime</artifactId>
      <version>1.24.2</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.4.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>cortado-checks</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <environmentVariables>
            <!-- local-cluster starts its executors from here; the tests fill it. -->
            <SPARK_HOME>${project.build.directory}/spark-home</SPARK_HOME>
            <SPARK_SCALA_VERSION>2.13</SPARK_SCALA_VERSION>
          </environmentVariables>
        </configuration>
        <executions>
          <execution>
            <!-- These tests use the other modules' jars and the launcher, so they follow packaging. -->
            <id>default-test</id>
            <phase>integration-test</phase>
            <configuration>
              <excludedGroups>cluster,hosts,${cortado.leftOut}</excludedGroups>
            </configuration>
          </execution>
          <execution>
            <!-- A cluster gets the host to itself, or its heartbeats could come late. -->
            <id>clusters</id>
            <phase>integration-test</phase>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>cluster</groups>
              <forkCount>1</forkCount>
            </configuration>
          </execution>
          <execution>
            <!-- Without the profiles slow and bundle, these skip and say so. -->
            <id>hosts</id>
            <phase>integration-test</phase>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>hosts</groups>
              <forkCount>1</forkCount>
              <systemPropertyVariables>
                <cortado.leftOut>${cortado.leftOut}</cortado.leftOut>
              </systemPropertyVariables>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
