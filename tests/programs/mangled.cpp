#include "burn.h"

namespace geometry
{
template <typename Number> struct Grid {
    KEPT void operator()(Number milliseconds)
    {
        burn(milliseconds);
    }
};
} // namespace geometry

int main()
{
    geometry::Grid<int>()(100);
}
