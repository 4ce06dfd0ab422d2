/* Following a request across co_await and threads, in C++20.
 *
 * Each request is a coroutine that hops between an I/O thread and a pool of workers. It is marked
 * in three ways, which answer different questions:
 *
 *   a fiber        its ordinary zones stay open across co_await    tickline stats --thread
 * 'request*' an async zone  how long it took, from arrival to answer        tickline async a flow
 * arrows through the threads that worked on it    tickline flows
 *
 * usage: server [REQUESTS] */
#include <tickline/tickline.hpp>

#include <chrono>
#include <condition_variable>
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <latch>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

struct request {
    long id;
    std::string name;
    std::coroutine_handle<> coroutine;
};

/* Threads that resume the requests sent to them. */
class executor {
  public:
    executor(const std::string &name, int count) {
        lock_.set_name(name + " queue");
        for (int i = 1; i <= count; i++)
            threads_.emplace_back([this, name, i](const std::stop_token &stop) {
                TICKLINE_THREAD_NAME(name + " " + std::to_string(i));
                TICKLINE_THREAD_GROUP(name);
                while (request *next = take(stop))
                    resume(next);
            });
    }

    /* `co_await pool.take_over(self)` goes on on one of the pool's threads. */
    auto take_over(request &self) {
        struct awaiter : std::suspend_always {
            executor *to;
            request *moving;
            void await_suspend(std::coroutine_handle<> coroutine) const {
                /* Before it is queued: from then on, another thread may be running it. */
                TICKLINE_FIBER_LEAVE();
                moving->coroutine = coroutine;
                to->add(moving);
            }
        };
        return awaiter{{}, this, &self};
    }

  private:
    void add(request *one) {
        TICKLINE_FUNCTION();
        std::lock_guard guard(lock_);
        queue_.push_back(one);
        ready_.notify_one();
    }

    request *take(const std::stop_token &stop) {
        std::unique_lock guard(lock_);
        if (!ready_.wait(guard, stop, [this] { return !queue_.empty(); }))
            return nullptr;
        request *first = queue_.front();
        queue_.pop_front();
        return first;
    }

    static void resume(request *one) {
        TICKLINE_FUNCTION();
        TICKLINE_FLOW_STEP(one->id);
        TICKLINE_FIBER_ENTER_DYNAMIC(one->name, one->id);
        one->coroutine.resume();
    }

    tickline::lockable<std::mutex> lock_;
    std::condition_variable_any ready_;
    std::deque<request *> queue_;
    std::vector<std::jthread> threads_; /* last, so that they are joined first */
};

/* A coroutine that starts at once and frees itself. */
struct task {
    struct promise_type {
        static task get_return_object() {
            return {};
        }
        static std::suspend_never initial_suspend() {
            return {};
        }
        static std::suspend_never final_suspend() noexcept {
            return {};
        }
        static void return_void() {}
        static void unhandled_exception() {
            std::abort();
        }
    };
};

tickline::shared_lockable<std::shared_mutex> cache_lock{"cache"};
std::map<long, long> cache;

long count_primes(long limit) {
    TICKLINE_SIGNATURE();
    {
        std::shared_lock reading(cache_lock);
        if (auto found = cache.find(limit); found != cache.end())
            return found->second;
    }
    long count = 0;
    for (long number = 2; number < limit; number++) {
        long divisor = 2;
        while (divisor * divisor <= number && number % divisor)
            divisor++;
        count += divisor * divisor > number;
    }
    std::unique_lock writing(cache_lock);
    return cache[limit] = count;
}

task serve(long id, executor &io, executor &workers, std::latch &all_answered) {
    request self{id, "request " + std::to_string(id), {}};
    TICKLINE_ASYNC_BEGIN("request", id);
    TICKLINE_FLOW_BEGIN("request", id);
    TICKLINE_FIBER_ENTER_DYNAMIC(self.name, id);
    {
        TICKLINE_ZONE("serve"); /* begins on the main thread, and ends on the I/O thread */
        co_await io.take_over(self);
        {
            TICKLINE_ZONE("read");
            std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
        co_await workers.take_over(self);
        long answer = count_primes(2000 + id % 16 * 1000);
        co_await io.take_over(self);
        tickline::zone write{"write"};
        write.text(std::to_string(answer) + " primes");
    }
    TICKLINE_FIBER_END(id);
    TICKLINE_FLOW_END(id);
    TICKLINE_ASYNC_END(id);
    all_answered.count_down();
}

} // namespace

int main(int count, char **arguments) { /* NOLINT(bugprone-exception-escape) */
    const long requests = count > 1 ? std::max(std::strtol(arguments[1], nullptr, 10), 0L) : 200;
    TICKLINE_THREAD_NAME("main");
    std::latch all_answered(requests);
    executor io("io", 1), workers("worker", 2);
    for (long id = 1; id <= requests; id++) {
        TICKLINE_ZONE("accept");
        serve(id, io, workers, all_answered);
        std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
    all_answered.wait();
    std::printf("server: %ld requests answered\n", requests);
}
