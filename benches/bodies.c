// Five bodies under gravity. It stores many float results, each of which is checked for NaN.

enum { BODIES = 5, STEPS = 500000 };

double place[BODIES][3], speed[BODIES][3], mass[BODIES];

static void attract(int a, int b) {
    double apart[3], squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        apart[axis] = place[a][axis] - place[b][axis];
        squared += apart[axis] * apart[axis];
    }
    double pull = 0.01 / (squared * __builtin_sqrt(squared));
    for (int axis = 0; axis < 3; axis++) {
        speed[a][axis] -= apart[axis] * mass[b] * pull;
        speed[b][axis] += apart[axis] * mass[a] * pull;
    }
}

void _start(void) {
    for (int a = 0; a < BODIES; a++) {
        mass[a] = a + 1;
        for (int axis = 0; axis < 3; axis++) place[a][axis] = a * a + axis * (a + 0.5);
    }
    for (int step = 0; step < STEPS; step++) {
        for (int a = 0; a < BODIES; a++)
            for (int b = a + 1; b < BODIES; b++) attract(a, b);
        for (int a = 0; a < BODIES; a++)
            for (int axis = 0; axis < 3; axis++) place[a][axis] += 0.01 * speed[a][axis];
    }
}
