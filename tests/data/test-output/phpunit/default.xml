<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/project/tests" tests="4" assertions="2" errors="1" warnings="0" failures="1" skipped="1" time="0.004334">
    <testsuite name="CalcTest" file="/project/tests/CalcTest.php" tests="4" assertions="2" errors="1" warnings="0" failures="1" skipped="1" time="0.004334">
      <testcase name="testAdds" class="CalcTest" classname="CalcTest" file="/project/tests/CalcTest.php" line="3" assertions="1" time="0.003072"/>
      <testcase name="testSubtracts" class="CalcTest" classname="CalcTest" file="/project/tests/CalcTest.php" line="4" assertions="1" time="0.000733">
        <failure type="PHPUnit\Framework\ExpectationFailedException">CalcTest::testSubtracts
Failed asserting that 3 is identical to 2.

/project/tests/CalcTest.php:4</failure>
      </testcase>
      <testcase name="testMultiplies" class="CalcTest" classname="CalcTest" file="/project/tests/CalcTest.php" line="5" assertions="0" time="0.000335">
        <error type="Exception">CalcTest::testMultiplies
Exception: no

/project/tests/CalcTest.php:5</error>
      </testcase>
      <testcase name="testDivides" class="CalcTest" classname="CalcTest" file="/project/tests/CalcTest.php" line="6" assertions="0" time="0.000193">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
