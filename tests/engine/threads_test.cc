#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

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

// Not named for threads: ThreadSanitizer does not follow them into a forked child.
TEST(Fork, AChildRunsOnAPoolOfItsOwn) {
  if (std::getenv("LINSPARSE_TEST_EMULATED") != nullptr) {
    GTEST_SKIP() << "qemu-user cannot start threads in a forked child";
  }
  const Problem problem(20, 512, 1024, Distribution::bell, 1);
  const HalfMatrix expected = problem.run_once(with_threads(4));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    // Two tasks that wait for each other finish only if a second thread really runs.
    std::atomic<int> started{0};
    parallel_for(2, 2, [&](Index /*task*/, int /*worker*/) {
      for (++started; started < 2;) std::this_thread::yield();
    });
    _exit(same_bits(problem.run_once(with_threads(4)), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace linsparse::test
