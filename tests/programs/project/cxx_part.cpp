extern "C" __attribute__((noinline)) double cxx_step(double value) {
    if (value > 2) throw value;
    return value * 1.3;
}

extern "C" double cxx_part(double value) {
    try {
        for (;;) value = cxx_step(value);
    } catch (double last) {
        return last;
    }
}
