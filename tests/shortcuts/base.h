#pragma once

#define BEGIN_STORE namespace store { inline namespace v2 {
#define END_STORE } }
#define USE_UNITS using namespace ::units
#define COMPILE_TIME constexpr
#define CONSTANT(name, value) static constexpr int name() { return value; }
#define PRAGMA(words) _Pragma(#words)
#define QUIETLY(...) \
    PRAGMA(GCC diagnostic push) PRAGMA(GCC diagnostic ignored "-Wdeprecated-declarations") \
    __VA_ARGS__; PRAGMA(GCC diagnostic pop)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#define DECLARE_LOGGER(topic) ::base::Logger logger(topic)
#define LOG(what) logger.write(__LINE__, what)
#define DEFER(...) ::base::Deferred JOIN(deferred_, __COUNTER__)([&] { __VA_ARGS__; })
#define REPEAT(count) for (int round = 0; round < (count); ++round) {
#define END_REPEAT }
#define GIVE_UP_IF(condition) if (condition) goto give_up

#define TEST(suite, name) \
    struct suite##name##Test : suite { void run(); }; \
    static const bool suite##name##Known = ::base::enroll(#name, [] { suite##name##Test().run(); }); \
    void suite##name##Test::run()
#define EXPECT(condition) if (condition) {} else ::base::Logger(#condition).write(__LINE__, "failed")
#define EXPECT_EQ(left, right) EXPECT(::base::equal(left, right))

namespace units {
constexpr int kibibyte = 1024;
/// Rounds up.
int pages_for(int bytes);
}

namespace base {
struct Logger {
    explicit Logger(const char *topic);
    Logger &write(int line, const char *text);
    Logger &write(int line, long number);
    void flush();
};

template <class Work> struct Deferred {
    Deferred(Work work) : work(work) {}
    ~Deferred() { work(); }
    Work work;
};

template <class Left, class Right> bool equal(const Left &left, const Right &right) { return left == right; }
bool enroll(const char *name, void (*run)());
[[deprecated("use a Logger")]] void trace(const char *text);
}
