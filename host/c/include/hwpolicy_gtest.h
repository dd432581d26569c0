// hwpolicy for GoogleTest: macros that skip a test, and generators of architectures. Needs C++14.
#ifndef HWPOLICY_GTEST_H
#define HWPOLICY_GTEST_H

#include <gtest/gtest.h>
#include <hwpolicy.h>

#include <cctype>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

// Skips unless this machine's devices, from the first visible one on, meet the requirement.
// A requirement that is mistyped or undecided fails the test.
#define HWPOLICY_SKIP_UNLESS(needs) HWPOLICY_GATE_(::hwpolicy::gtest::Judge("", needs))

// The same on an architecture such as "gfx942", which need not be installed.
#define HWPOLICY_SKIP_UNLESS_ON(arch, needs) HWPOLICY_GATE_(::hwpolicy::gtest::Judge(arch, needs))

// Skips unless the ASIC revision is this one. A target that names no revision, as from CurrentArch,
// has that of this machine's first device if that is of its architecture, and otherwise skips.
#define HWPOLICY_SKIP_UNLESS_REVISION(id) HWPOLICY_GATE_(::hwpolicy::gtest::JudgeRevision("", id))
#define HWPOLICY_SKIP_UNLESS_REVISION_ON(arch, id) HWPOLICY_GATE_(::hwpolicy::gtest::JudgeRevision(arch, id))

#define HWPOLICY_GATE_(call)                                                           \
  do {                                                                                 \
    const ::hwpolicy::gtest::Answer hwpolicy_answer_ = (call);                         \
    if (hwpolicy_answer_->status == HWPOLICY_SKIP)                                     \
      GTEST_SKIP() << hwpolicy_answer_->text;                                          \
    if (hwpolicy_answer_->status != HWPOLICY_RUN)                                      \
      GTEST_FAIL() << ::hwpolicy::gtest::Complaint(*hwpolicy_answer_);                 \
  } while (0)

namespace hwpolicy {
namespace gtest {

using Answer = std::unique_ptr<hwpolicy_answer, void (*)(hwpolicy_answer *)>;

// One for the whole program. It is never closed, so that it outlives every test.
inline const hwpolicy_session *Session() {
  static const hwpolicy_session *const session = hwpolicy_open(nullptr, nullptr);
  return session;
}

inline std::string Complaint(const hwpolicy_answer &answer) {
  return std::string(answer.status == HWPOLICY_INVALID ? "invalid: " : "undecided: ") + answer.text;
}

// An empty `arch` is this machine.
inline Answer Judge(const std::string &arch, const std::string &needs) {
  return {arch.empty() ? hwpolicy_eval(Session(), needs.c_str(), true)
                       : hwpolicy_eval_on(Session(), arch.c_str(), needs.c_str()),
          hwpolicy_answer_free};
}

inline Answer JudgeRevision(const std::string &arch, unsigned id) {
  const std::string needs = "revision == " + std::to_string(id);
  Answer answer = Judge(arch, needs);
  if (answer->status == HWPOLICY_UNDECIDED && !arch.empty()) {
    Answer local = Judge("", arch + " and " + needs);
    if (local->status == HWPOLICY_RUN) return local;
  }
  // No machine has so many devices, so this is a skip unless a driver or a policy is broken.
  if (answer->status == HWPOLICY_UNDECIDED && Judge(arch, "total > 1024")->status == HWPOLICY_SKIP)
    answer->status = HWPOLICY_SKIP;
  return answer;
}

// A generator cannot fail, so a list that cannot be made adds a test that does.
inline std::vector<std::string> ListArchs(const std::string &needs, bool local) {
  struct Failing : ::testing::Test {
    explicit Failing(std::string text) : complaint(std::move(text)) {}
    void TestBody() override { GTEST_FAIL() << complaint; }
    std::string complaint;
  };
  static int failures = 0;
  const Answer answer(hwpolicy_archs(Session(), needs.c_str(), local), hwpolicy_answer_free);
  if (answer->status != HWPOLICY_RUN) {
    const std::string complaint = "the architectures for `" + needs + "` are " + Complaint(*answer);
    ::testing::RegisterTest("Hwpolicy", ("ListsArchs" + std::to_string(++failures)).c_str(), nullptr, nullptr,
                            __FILE__, __LINE__, [complaint]() -> Failing * { return new Failing(complaint); });
  }
  return {answer->names, answer->names + answer->name_count};
}

// Generators of std::string. They keep to `targets` in the configuration, if it has any.
inline auto Archs(const std::string &needs) { return ::testing::ValuesIn(ListArchs(needs, false)); }
inline auto AllArchs() { return Archs("rocm"); }
inline auto CdnaArchs() { return Archs("cdna"); }
inline auto MfmaArchs() { return Archs("mfma"); }
inline auto WmmaArchs() { return Archs("wmma"); }

// The first visible device's architecture, or the stand-in if there is no GPU. Use
// HWPOLICY_SKIP_UNLESS("not cpu") in a test that launches a kernel.
inline auto CurrentArch(const std::string &stand_in = "gfx90a") {
  const std::vector<std::string> local = ListArchs("count >= 1", true);
  return ::testing::ValuesIn(std::vector<std::string>{local.empty() ? stand_in : local.front()});
}

// A fixture for ::testing::Combine(AllArchs(), ...), with any further parameters.
template <typename... Rest> struct ArchTest : ::testing::TestWithParam<std::tuple<std::string, Rest...>> {
  const std::string &Arch() const { return std::get<0>(this->GetParam()); }
};

// Names each test of a ::testing::TestWithParam<std::string> after its architecture.
inline std::string ArchName(const ::testing::TestParamInfo<std::string> &info) {
  std::string name = info.param;
  for (char &c : name) c = std::isalnum(static_cast<unsigned char>(c)) ? c : c == '+' ? 'p' : '_';
  return name;
}

} // namespace gtest
} // namespace hwpolicy

#endif
