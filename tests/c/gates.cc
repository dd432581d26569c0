// tests/python/test_surfaces.py runs these on many machines, and checks which pass, skip and fail.
#include <hwpolicy_gtest.h>

#include <cstdlib>

using namespace hwpolicy::gtest;

TEST(Given, Requirement) { HWPOLICY_SKIP_UNLESS(std::getenv("NEEDS")); }

TEST(Local, NeedsRevision) { HWPOLICY_SKIP_UNLESS_REVISION(1); }

TEST(ForkDeathTest, JudgesInTheChild) {
  HWPOLICY_SKIP_UNLESS("cuda");
  EXPECT_EXIT(std::_Exit(Judge("", "rocm")->status), ::testing::ExitedWithCode(HWPOLICY_SKIP), "");
}

using Target = ::testing::TestWithParam<std::string>;
TEST_P(Target, NeedsMfma) { HWPOLICY_SKIP_UNLESS_ON(GetParam(), "HasMFMA or HasMFMA_fp8"); }
TEST_P(Target, NeedsRevision) { HWPOLICY_SKIP_UNLESS_REVISION_ON(GetParam(), 1); }
INSTANTIATE_TEST_SUITE_P(All, Target, AllArchs(), ArchName);
INSTANTIATE_TEST_SUITE_P(Current, Target, CurrentArch(), ArchName);

using Sized = ArchTest<int>;
TEST_P(Sized, HasMatrixCores) { HWPOLICY_SKIP_UNLESS_ON(Arch(), "matrix_cores"); }
INSTANTIATE_TEST_SUITE_P(Cdna, Sized, ::testing::Combine(CdnaArchs(), ::testing::Values(16, 32)));
INSTANTIATE_TEST_SUITE_P(Mfma, Sized, ::testing::Combine(MfmaArchs(), ::testing::Values(16, 32)));
INSTANTIATE_TEST_SUITE_P(Wmma, Sized, ::testing::Combine(WmmaArchs(), ::testing::Values(16, 32)));
