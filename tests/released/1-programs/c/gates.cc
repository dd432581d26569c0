// Uses every name in hwpolicy_gtest.h, and prints each test's outcome as a row of JSON.
#include <hwpolicy_gtest.h>

#include <cstdio>

namespace hw = hwpolicy::gtest;

TEST(Local, Runs) { HWPOLICY_SKIP_UNLESS("wmma"); }
TEST(Local, Skips) { HWPOLICY_SKIP_UNLESS(std::string("cuda")); }
TEST(Local, FailsIfUndecided) { HWPOLICY_SKIP_UNLESS("sw.torch >= 2.4"); }
TEST(Local, FailsIfInvalid) { HWPOLICY_SKIP_UNLESS("cdua"); }
TEST(Local, HasRevision1) { HWPOLICY_SKIP_UNLESS_REVISION(1); }
TEST(Local, HasRevision0) { HWPOLICY_SKIP_UNLESS_REVISION(0); }

TEST(Helpers, CanBeCalled) {
  const hwpolicy_session *session = hw::Session();
  const hw::Answer own(hwpolicy_eval(session, "rocm", false), hwpolicy_answer_free);
  EXPECT_EQ(own->status, HWPOLICY_RUN);
  const hw::Answer typo = hw::Judge("gfx942", "cdua");
  EXPECT_NE(hw::Complaint(*typo).find(typo->text), std::string::npos);
  EXPECT_EQ(hw::JudgeRevision("gfx1250rev0", 1)->status, HWPOLICY_SKIP);
  EXPECT_EQ(hw::ListArchs("mfma", false), std::vector<std::string>{"gfx90a:xnack+"});
}

using Target = ::testing::TestWithParam<std::string>;
TEST_P(Target, HasMfma) { HWPOLICY_SKIP_UNLESS_ON(GetParam(), "HasMFMA"); }
TEST_P(Target, HasRevision1) { HWPOLICY_SKIP_UNLESS_REVISION_ON(GetParam(), 1); }
INSTANTIATE_TEST_SUITE_P(All, Target, hw::AllArchs(), hw::ArchName);
INSTANTIATE_TEST_SUITE_P(Cdna, Target, hw::CdnaArchs(), hw::ArchName);
INSTANTIATE_TEST_SUITE_P(Mfma, Target, hw::MfmaArchs(), hw::ArchName);
INSTANTIATE_TEST_SUITE_P(Wmma, Target, hw::WmmaArchs(), hw::ArchName);
INSTANTIATE_TEST_SUITE_P(Current, Target, hw::CurrentArch(), hw::ArchName);
INSTANTIATE_TEST_SUITE_P(StandIn, Target, hw::CurrentArch("gfx942"), hw::ArchName);

using Sized = hw::ArchTest<int>;
TEST_P(Sized, GetsItsArchitecture) { EXPECT_EQ(Arch(), "gfx1201"); }
INSTANTIATE_TEST_SUITE_P(Rdna, Sized, ::testing::Combine(hw::Archs("rdna4"), ::testing::Values(16, 32)));

struct JsonPrinter : ::testing::EmptyTestEventListener {
  void OnTestEnd(const ::testing::TestInfo &test) override {
    const ::testing::TestResult &result = *test.result();
    const char *outcome = result.Failed() ? "failed" : result.Skipped() ? "skipped" : "passed";
    std::printf("[\"%s.%s\", \"%s\"]\n", test.test_suite_name(), test.name(), outcome);
  }
};

int main(int count, char **arguments) {
  ::testing::InitGoogleTest(&count, arguments);
  ::testing::TestEventListeners &listeners = ::testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new JsonPrinter);
  return RUN_ALL_TESTS();
}
