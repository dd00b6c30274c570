// Sums up sales, over a preamble of several megabytes. Its few warnings are there on purpose.
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base.h"

namespace sales {

using std::string;

enum class Region { north, south, abroad };

struct Order {
    string customer;
    Region region;
    int cents;
};

static string name_of(Region);

class Report {
public:
    void add(Order order) {
        total_ += order.cents;
        orders_.push_back(order);
    }

    bool has_more_than(int count) const { return orders_.size() > count; }
    /// One line for each customer, and one for the total.
    string render(size_t width = 40) const;

private:
    std::vector<Order> orders_;
    long total_ = 0;
};

template <class Number> string as_money(Number cents) {
    string fraction = std::to_string(cents % 100);
    fraction.insert(0, 2 - fraction.size(), '0');
    return std::to_string(cents / 100) + "." + fraction;
}

static string padded(const string &text, size_t width, char filler) {
    string result = text.substr(0, width);
    result.append(width - result.size(), ' ');
    return result;
}

string Report::render(size_t columns) const {
    DECLARE_LOGGER("render");
    DEFER(logger.flush());
    std::map<string, long> totals;
    string output;
    long largest = 0;
    GIVE_UP_IF(orders_.empty());
    for (const Order &order : orders_) {
        string key = order.customer + " (" + name_of(order.region) + ")";
        long &total = totals[key];
        total += order.cents;
        largest = std::max(largest, total);
    }
    for (const auto &[customer, total] : totals) {
        string amount = as_money(total);
        output += padded(customer, columns - amount.size(), '.');
        output += amount;
        if (total == largest) {
            output += " *";
            LOG(customer.c_str());
        }
        output.push_back('\n');
    }
    REPEAT(static_cast<int>(columns))
        output.push_back(round % 2 == 0 ? '=' : '-');
    END_REPEAT
#ifdef SALES_WITH_TAX
    output += as_money(with_tax(total_));
#else
    output += "\n" + as_money(total_);
#endif
    LOG(static_cast<long>(output.size()));
    return output;
give_up:
    QUIETLY(base::trace("no orders"))
    return "nothing was sold";
}

static string name_of(Region region) {
    switch (region) {
    case Region::north:
        return "north";
    case Region::south:
        return "south";
    default:
        return "abroad";
    }
}

} // namespace sales

using namespace sales;

struct Reporting {
    Report report;
    void sell(const char *customer, int cents) { report.add({customer, Region::north, cents}); }
};

TEST(Reporting, SaysWhenNothingWasSold) {
    string text = report.render();
    EXPECT_EQ(text, "nothing was sold");
    EXPECT(!report.has_more_than(0));
}

TEST(Reporting, AddsUpEachCustomer) {
    using namespace std;
    DECLARE_LOGGER("test");
    vector<int> prices = {250, 1999, 5};
    for (int price : prices) {
        sell("Ada", price);
    }
    sell("Grace", 100);
    Order last{"Edsger", Region::abroad, 42};
    report.add(last);
    string text = report.render(30);
    LOG(text.c_str());
    auto has = [&text](const string &piece) { return text.find(piece) != string::npos; };
    EXPECT(has("22.54 *"));
    EXPECT(has(last.customer));
    EXPECT(has(as_money(last.cents)));
    long lines = count(text.begin(), text.end(), '\n');
    EXPECT_EQ(lines, 4);
    size_t first_end = text.find('\n');
    EXPECT(first_end >= 30);
    EXPECT(report.has_more_than(4));
    EXPECT_EQ(padded("abc", 2, ' '), "ab");
    ReportingSaysWhenNothingWasSoldTest earlier;
    earlier.run();
}
