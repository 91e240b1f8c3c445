#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "linsparse/team.h"
#include "support/cores.h"
#include "support/parallel.h"
#include "support/testing.h"

namespace linsparse::test {
namespace {

Options with_threads(int threads) { return {{}, false, threads, ""}; }

TEST(Threads, RunEveryTaskOnceAndNeverShareAWorker) {
  std::vector<int> runs(2000);
  std::vector<std::atomic<int>> busy(6);
  std::atomic<int> overlaps{0};
  parallel_for(2000, 6, [&](Index task, int worker) {
    overlaps += busy.at(worker)++;
    parallel_for(2, 2, [&](Index inner, int /*worker*/) {
      if (inner == 1) ++runs[task];
    });
    --busy[worker];
  });
  EXPECT_THAT(runs, ::testing::Each(1));
  EXPECT_EQ(overlaps, 0);
}

TEST(Threads, RethrowTheLowestTasksError) {
  std::atomic<bool> later_task_failed{false};
  const auto body = [&](Index task, int /*worker*/) {
    while (task == 3 && !later_task_failed) std::this_thread::yield();
    if (task == 3 || task == 50) {
      later_task_failed = true;
      throw Error(Status::corrupt_weight, "task " + std::to_string(task));
    }
  };
  EXPECT_REFUSED(parallel_for(100, 4, body), corrupt_weight, "task 3");
}

TEST(Threads, AreNotWokenForSmallProblems) {
  EXPECT_EQ(thread_count(8, 100, 10'000), 1);
  EXPECT_EQ(thread_count(8, 100, 1e9), 8);
  EXPECT_EQ(thread_count(0, 10'000, 1e9), default_threads());
}

TEST(Threads, MayRunOneLayerAtOnce) {
  const Problem problem(20, 512, 1024, Distribution::bell, 1);
  const HalfMatrix expected = problem.expected();
  const Layer layer = problem.layer(with_threads(3));
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int i = 0; i < 10; ++i) EXPECT_TRUE(same_bits(layer(problem.x), expected));
    });
  }
  for (std::thread& caller : callers) caller.join();
}

/// Two tasks that wait for each other, so that `on_helper` is sure to run on a second thread.
template <class Work>
void with_a_helper(const Work& on_helper) {
  std::atomic<int> started{0};
  parallel_for(2, 2, [&](Index /*task*/, int worker) {
    for (++started; started < 2;) std::this_thread::yield();
    if (worker != 0) on_helper();
  });
}

TEST(Threads, StopWhenInterruptedThoughOnlyAHelperIsAtWork) {
  const std::thread::id caller = std::this_thread::get_id();
  int questions = 0;
  {
    const InterruptScope scope([&] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return ++questions == 2;
    });
    const auto endless = [] { parallel_for(Index{1} << 60, 2, [](Index, int) {}); };
    EXPECT_THROW(with_a_helper(endless), Interrupted);
    EXPECT_THROW(parallel_for(1, 1, [](Index, int) {}), Interrupted);
  }
  EXPECT_EQ(questions, 2);
  EXPECT_NO_THROW(with_a_helper(check_interrupt));
}

TEST(Threads, StopWhenInterruptedWithoutAHelper) {
  const InterruptScope scope([] { return true; });
  EXPECT_THROW(parallel_for(Index{1} << 60, 1, [](Index, int) {}), Interrupted);
}

TEST(Threads, ComeFromALentTeamIfItIsLargeEnough) {
  const Problem problem(20, 512, 1024, Distribution::bell, 1);
  const HalfMatrix expected = problem.expected();
  int regions = 0;
  const TeamScope scope(3, [&](const auto& work) {
    ++regions;
    std::thread others[] = {std::thread(work), std::thread(work)};
    work();
    for (std::thread& other : others) other.join();
  });
  with_a_helper([] { parallel_for(2, 2, [](Index, int) {}); });
  parallel_for(100, 2, [](Index /*task*/, int worker) { EXPECT_LT(worker, 2); });
  parallel_for(100, 4, [](Index, int) {});
  EXPECT_EQ(regions, 2);
  EXPECT_TRUE(same_bits(problem.run_once(with_threads(3)), expected));
  const auto refuse = [](Index, int) { throw Error(Status::corrupt_weight, "task"); };
  EXPECT_REFUSED(parallel_for(9, 3, refuse), corrupt_weight, "task");
}

// Not named for threads: ThreadSanitizer does not follow them into a forked child.
class Fork : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("LINSPARSE_TEST_EMULATED") != nullptr) {
      GTEST_SKIP() << "qemu-user cannot start threads in a forked child";
    }
  }

  /// The child starts without a pool.
  static void expect_in_a_child(const std::function<void()>& expectations) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      expectations();
      std::fflush(stdout);
      _exit(HasFailure() ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
};

TEST_F(Fork, AChildRunsOnAPoolOfItsOwn) {
  const Problem problem(20, 512, 1024, Distribution::bell, 1);
  const HalfMatrix expected = problem.run_once(with_threads(4));
  expect_in_a_child([&] {
    with_a_helper([] {});
    EXPECT_TRUE(same_bits(problem.run_once(with_threads(4)), expected));
  });
}

#ifdef __GLIBC__
int own_cores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof(cores), &cores);
  return CPU_COUNT(&cores);
}

void pin_this_thread() {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
}

TEST_F(Fork, HelpersDoNotInheritAPinnedCallersCore) {
  const int cores = own_cores();
  const int threads = default_threads();
  if (cores < 2) GTEST_SKIP() << "there is only one core";
  const auto pin_and_call = [&] {
    pin_this_thread();
    with_a_helper([&] { EXPECT_EQ(own_cores(), cores); });
    EXPECT_EQ(own_cores(), 1);
  };
  expect_in_a_child(pin_and_call);
  expect_in_a_child([&] {
    std::thread([&] {
      pin_and_call();
      EXPECT_EQ(default_threads(), threads);
    }).join();
  });
}

TEST_F(Fork, ARefusedHelperIsAnErrorOnlyIfItWasAskedFor) {
  const Problem problem(20, 512, 1024, Distribution::bell, 1);
  const HalfMatrix expected = problem.expected();
  expect_in_a_child([&] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    EXPECT_TRUE(same_bits(problem.run_once(with_threads(0)), expected));
    EXPECT_REFUSED(problem.run_once(with_threads(2)), out_of_resources, "thread 2 of 2");
  });
}
#endif

/// The quota of a machine whose files are these.
std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const std::string root = ::testing::TempDir() + "cgroups" + std::to_string(getpid());
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << content << '\n';
  }
  const std::optional<int> quota = cgroup_cores(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheTightestOfAGroupAndThoseAboveIt) {
  const auto version2 = [](const char* top, const char* pod, const char* own) {
    return quota_with(
        {{"/proc/self/cgroup", "0::/pod/own"},
         {"/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"},
         {"/sys/fs/cgroup/cpu.max", top},
         {"/sys/fs/cgroup/pod/cpu.max", pod},
         {"/sys/fs/cgroup/pod/other/cpu.max", "1000 100000"},
         {"/sys/fs/cgroup/pod/own/cpu.max", own}});
  };
  EXPECT_EQ(version2("", "max 100000", "max 100000"), std::nullopt);
  EXPECT_EQ(version2("", "max 100000", "250000 100000"), 3);
  EXPECT_EQ(version2("", "100000 50000", "800000 100000"), 2);
  EXPECT_EQ(version2("1000 100000", "max 100000", "800000 100000"), 1);
  EXPECT_EQ(version2("", "5 0", "nonsense"), std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

TEST(CpuQuota, IsFoundInAContainerThatMountsPartOfVersion1) {
  const auto version1 = [](const std::string& group, const char* quota) {
    return quota_with({{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:" + group + "\n0::/"},
                       {"/proc/self/mountinfo",
                        "31 24 0:27 / /cpuset ro - cgroup cgroup rw,cpuset\n"
                        "32 24 0:28 /a\\134x2db /c\\040g ro - cgroup cgroup rw,cpu,cpuacct"},
                       {"/c g/job/cpu.cfs_quota_us", quota},
                       {"/c g/job/cpu.cfs_period_us", "100000"}});
  };
  EXPECT_EQ(version1("/a\\x2db/job", "400000"), 4);
  EXPECT_EQ(version1("/a\\x2db/job", "-1"), std::nullopt);
  EXPECT_EQ(version1("/a\\x2dbc/job", "400000"), std::nullopt);
}

}  // namespace
}  // namespace linsparse::test
