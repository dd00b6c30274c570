// A cache of pages, with its tests. Its few warnings are there on purpose.
#include <stddef.h>

#include "base.h"

BEGIN_STORE

CONSTANT(ring_size, 8)
COMPILE_TIME int doubled(int value) { return value * 2; }
static auto first_id() { return 100L; }
static int spare_slots() { return ring_size() / 2; }

template <class Item, int capacity = ring_size()> class Ring {
public:
    bool push(const Item &item) {
        if (size() == capacity) {
            return false;
        }
        items_[(first_ + count_) % capacity] = item;
        ++count_;
        return true;
    }

    Item pop() {
        Item oldest = items_[first_];
        first_ = (first_ + 1) % capacity;
        --count_;
        return oldest;
    }

    template <class Visit> void each(Visit visit) {
        for (int index = 0; index < count_; ++index) {
            visit(items_[(first_ + index) % capacity]);
        }
    }

    int size() const { return count_; }

private:
    Item items_[capacity] = {};
    int first_ = 0, count_ = 0;
};

struct Page {
    long id;
    int bytes;
    bool is_dirty;
};

template <class Pages> int bytes_in(Pages &pages) {
    int total = 0;
    pages.each([&](const auto &page) { total += page.bytes; });
    return total;
}

class Cache {
public:
    explicit Cache(int limit) : limit_(limit) {}
    /// Gives the page's id.
    long add(int size, bool is_dirty = false);
    int compact(int);

    int load() {
        int used = bytes_in(pages_);
        return limit_ == 0 ? 0 : used * 100 / limit_;
    }

    bool is_over(size_t wanted) const { return wanted > limit_; }

private:
    void write_back(const Page &page, int attempts);

    Ring<Page, doubled(ring_size())> pages_;
    long next_id_ = first_id();
    int limit_;
    int generation_ = 0;
};

long Cache::add(int bytes, bool is_dirty) {
    Page page{next_id_++, bytes, is_dirty};
    while (!pages_.push(page)) {
        write_back(pages_.pop(), 1);
    }
    return page.id;
}

void Cache::write_back(const Page &page, int attempts) {
    DECLARE_LOGGER("write");
    if (page.is_dirty) {
        LOG(page.id).write(0, "written");
    }
}

int Cache::compact(int target) {
    USE_UNITS;
    DECLARE_LOGGER("compact");
    DEFER(logger.flush());
    Ring<Page> kept;
    int before = bytes_in(pages_);
    int freed = 0, merged = 0;
    int smallest = kibibyte / 4;
    auto is_small = [smallest](const Page &page) { return page.bytes < smallest * page.is_dirty; };
    GIVE_UP_IF(before <= target);
    REPEAT(pages_.size())
        Page page = pages_.pop();
        if (is_small(page)) {
            merged += page.bytes;
            continue;
        }
        if (before - freed > target) {
            write_back(page, round);
            freed += page.bytes;
        } else if (!kept.push(page)) {
            LOG("too many pages are kept");
            break;
        }
    END_REPEAT
    kept.each([this](Page &page) { pages_.push(page); });
    switch (pages_for(merged)) {
    case 0:
        LOG("nothing was merged");
        break;
    default:
        add(merged, true);
        logger.write(__LINE__, merged);
    }
#ifdef STORE_CHECKS
    verify(pages_, before - freed);
#else
    QUIETLY(base::trace("not verified"))
#endif
    return freed;
give_up:
    LOG("there is room already");
    return 0;
}

END_STORE

namespace {

struct Caching {
    store::Cache cache{4 * units::kibibyte};
    void fill(int count, int bytes) {
        REPEAT(count)
            cache.add(bytes + round, round % 2 == 0);
        END_REPEAT
    }
};

TEST(Caching, CountsFromTheFirstId) {
    long first = cache.add(10);
    long second = cache.add(20, true);
    EXPECT_EQ(first, store::first_id());
    EXPECT_EQ(second - first, 1);
}

TEST(Caching, FreesWhatIsOverTheTarget) {
    using namespace store;
    DECLARE_LOGGER("test");
    CachingCountsFromTheFirstIdTest earlier;
    earlier.run();
    fill(6, units::kibibyte);
    int load = cache.load();
    EXPECT(load > 100).write(0, load);
    int freed = cache.compact(2 * units::kibibyte);
    EXPECT(freed >= 4 * units::kibibyte);
    EXPECT(cache.load() < load);
    LOG(freed);
    Ring<int, doubled(2)> ring;
    for (int value = 0; value < 6; ++value) {
        bool is_taken = ring.push(value * value);
        EXPECT_EQ(is_taken, value < 4);
    }
    int sum = 0;
    ring.each([&sum](int value) { sum += value; });
    EXPECT_EQ(sum, 14);
    EXPECT_EQ(ring.pop(), 0);
    EXPECT_EQ(ring.size(), 3);
    auto [id, bytes, is_dirty] = Page{1, sum, false};
    EXPECT(id < bytes && !is_dirty);
    static_assert(sizeof ring == (doubled(2) + 2) * sizeof(int));
}

TEST(Caching, LeavesASmallCacheAlone) {
    int unused = 0;
    fill(2, 16);
    EXPECT_EQ(cache.compact(units::kibibyte), 0);
    EXPECT(!cache.is_over(32));
}

TEST(Caching, MergesSmallDirtyPages) {
    const int sizes[] = {10, 20, 3 * units::kibibyte, 30};
    long last = 0;
    for (int size : sizes) {
        long id = cache.add(size, size < 100);
        EXPECT(id > last).write(0, id);
        last = id;
    }
    struct Loads {
        int before, after;
        bool has_fallen() const { return after < before; }
    } loads{cache.load(), 0};
    if (int freed = cache.compact(100); freed > 0) {
        loads.after = cache.load();
        EXPECT_EQ(freed, sizes[2]);
    }
    EXPECT(loads.has_fallen());
    try {
        fill(store::ring_size() * 3, 1);
    } catch (...) {
        EXPECT(false);
    }
    EXPECT(cache.add(1) > last + store::ring_size());
}

} // namespace
