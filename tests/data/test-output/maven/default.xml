<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="calc.CalcTest" time="0.06" tests="4" errors="1" skipped="1" failures="1">
  <properties/>
  <testcase name="adds" classname="calc.CalcTest" time="0.007"/>
  <testcase name="subtracts" classname="calc.CalcTest" time="0.003">
    <failure message="expected:&lt;2&gt; but was:&lt;3&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<2> but was:<3>
	at calc.CalcTest.subtracts(CalcTest.java:5)
]]></failure>
  </testcase>
  <testcase name="multiplies" classname="calc.CalcTest" time="0.003">
    <error message="no" type="java.lang.IllegalStateException">java.lang.IllegalStateException: no
	at calc.CalcTest.multiplies(CalcTest.java:6)
</error>
  </testcase>
  <testcase name="divides" classname="calc.CalcTest" time="0">
    <skipped/>
  </testcase>
</testsuite>