// Standard containers, virtual calls, static constructors, and exceptions that cross frames and run destructors.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

static std::string trail = "start";
thread_local int depth = 0;

struct Guard {
    char mark;
    explicit Guard(char mark) : mark(mark) { ++depth; }
    ~Guard() { --depth, trail += mark; }
};

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
struct Square : Shape {
    double side;
    explicit Square(double side) : side(side) {
        if (side < 0) throw std::invalid_argument("negative side");
    }
    double area() const override { return side * side; }
};

static int descend(int level, const std::function<int(int)> &bottom) {
    Guard guard('0' + level);
    return level == 0 ? bottom(depth) : descend(level - 1, bottom) + level;
}

int main() {
    std::map<std::string, std::vector<int>> groups;
    for (int number = 20; number > 0; --number) groups[number % 3 ? "other" : "thirds"].push_back(number);
    for (auto &group : groups) {
        std::sort(group.second.begin(), group.second.end());
        std::printf("%s %zu %d\n", group.first.c_str(), group.second.size(), group.second.back());
    }

    std::vector<std::unique_ptr<Shape>> shapes;
    double total = 0.5;
    for (double side : {1.5, -1.0, 2.0}) {
        try {
            shapes.push_back(std::make_unique<Square>(side));
            total += shapes.back()->area();
        } catch (const std::logic_error &error) {
            std::printf("%s at %.2f\n", error.what(), total);
        }
    }
    std::printf("%zu shapes %.2f %d\n", shapes.size(), total, dynamic_cast<Square *>(shapes[0].get()) != nullptr);

    try {
        try {
            descend(3, [](int reached) -> int { throw reached; });
        } catch (const std::exception &) {
            trail += "wrong";
        } catch (...) {
            trail += '!';
            throw;
        }
    } catch (int reached) {
        std::printf("%s %d %d\n", trail.c_str(), reached, depth);
    }

    try {
        return groups.at("none").front();
    } catch (const std::out_of_range &) {
        std::puts("out of range");
    }
}
