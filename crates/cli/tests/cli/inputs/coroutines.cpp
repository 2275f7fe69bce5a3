// Generators, tasks that resume each other, early destruction, exceptions, and a change of threads.
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>

#ifndef ALIGN
#define ALIGN 128
#endif

static int frames;

// A frame is overwritten when it is freed, so that a later use of it shows.
struct Counted {
    static void *operator new(std::size_t size) { return frames++, memset(aligned_alloc(16, (size + 15) & ~15), 0x5a, size); }
    static void operator delete(void *frame, std::size_t size) {
        frames--;
        for (std::size_t at = 0; at < size; at++) static_cast<volatile char *>(frame)[at] = 0x6b;
        free(frame);
    }
};

struct Noisy {
    const char *name;
    ~Noisy() { printf("~%s\n", name); }
};

struct Numbers {
    struct promise_type : Counted {
        long current;
        Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long number) { return current = number, std::suspend_always{}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
    ~Numbers() { handle.destroy(); }
    bool next() { return handle.resume(), !handle.done(); }
    long get() { return handle.promise().current; }
};

struct Wide { long a, b, c, d, e; };

Numbers fibonacci(Wide start, double scale) {
    Noisy local{"fibonacci"};
    alignas(ALIGN) volatile long aligned = 1;
    for (long a = start.a, b = start.e;; b += a, a = b - a) {
        volatile std::uintptr_t address = reinterpret_cast<std::uintptr_t>(&aligned);
        co_yield a * scale * aligned + address % ALIGN;
    }
}

Numbers failing() {
    Noisy local{"failing"};
    co_yield 1;
    throw 7;
}

struct Task {
    struct promise_type : Counted {
        long result;
        std::coroutine_handle<> waiter = std::noop_coroutine();
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        auto final_suspend() noexcept {
            struct Back : std::suspend_always {
                std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> own) noexcept { return own.promise().waiter; }
            };
            return Back{};
        }
        void return_value(long value) { result = value; }
        void unhandled_exception() { result = -1; }
    };
    std::coroutine_handle<promise_type> handle;
    ~Task() { handle.destroy(); }
    bool await_ready() { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) { return handle.promise().waiter = waiter, handle; }
    long await_resume() { return handle.promise().result; }
    long run() { return handle.resume(), await_resume(); }
};

Task same(long value) { co_return value; }

// Without tail calls this overflows the stack.
Task many() {
    long sum = 0;
    for (int turn = 0; turn < 500000; turn++) sum += co_await same(turn & 3);
    co_return sum;
}

Task expression(int base) {
    int parts[3] = {5, 6, 7};
    long total = base * co_await same(parts[0]) + co_await same(parts[1]) * co_await same(parts[2]) - 7;
    co_return total; // The debugger stops here.
}

struct Declines : std::suspend_always {
    bool await_suspend(std::coroutine_handle<>) { return false; }
};
struct Throws : std::suspend_always {
    void await_suspend(std::coroutine_handle<>) { throw 30; }
};

Task undecided() {
    long value = 4;
    co_await Declines{};
    try {
        co_await Throws{};
    } catch (int thrown) {
        value += thrown;
    }
    co_return value + co_await same(100);
}

// It starts at once and frees itself. What it returns is converted only after that.
struct Eager {
    struct Receipt { long marks[6]; };
    struct promise_type : Counted {
        Receipt get_return_object() { return {{1, 2, 3, 4, 5, 66}}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    Eager(const Receipt &receipt) : mark(receipt.marks[5]) {}
    long mark;
};

thread_local int me;

// The other thread finishes the coroutine before `await_suspend` returns.
struct Moves : std::suspend_always {
    void await_suspend(std::coroutine_handle<> handle) {
        pthread_t thread;
        auto start = [](void *frame) -> void * { return me = 2, std::coroutine_handle<>::from_address(frame).resume(), nullptr; };
        pthread_create(&thread, nullptr, start, handle.address());
        pthread_join(thread, nullptr);
    }
};

Eager travels() {
    int before = me;
    co_await Moves{};
    printf("threads %d %d\n", before, me);
}

int main() {
    {
        Numbers numbers = fibonacci({1, 0, 0, 0, 2}, 2.0);
        for (int turn = 0; turn < 6 && numbers.next(); turn++) printf("%ld ", numbers.get());
    }
    fibonacci({}, 1.0);
    {
        Numbers numbers = failing();
        try {
            while (numbers.next()) printf("%ld ", numbers.get());
        } catch (int thrown) {
            printf("caught %d, done %d\n", thrown, numbers.handle.done());
        }
    }
    printf("%ld\n", many().run());
    printf("%ld\n", expression(2).run());
    printf("%ld\n", undecided().run());
    me = 1;
    printf("mark %ld\n", travels().mark);
    printf("frames %d\n", frames);
}
