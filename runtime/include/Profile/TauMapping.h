/* Programs written for TAU also reach its interface by this name. */
#include "../TAU.h"
