// A 7-joint arm on a small matrix class: forward kinematics, the geometric
// Jacobian of each link, the joint-space inertia, and a Jacobian-transpose servo.
#include <array>
#include <cmath>
#include <cstdint>

template <int R, int C> struct Mat {
  using Raw = double __attribute__((matrix_type(R, C)));
  Raw raw;

  static Mat diagonal(double value) {
    Mat m;
    for (int j = 0; j < C; j++)
      for (int i = 0; i < R; i++)
        m.raw[i][j] = i == j ? value : 0;
    return m;
  }

  double operator()(int i, int j = 0) const { return raw[i][j]; }
  Mat<C, R> transposed() const { return {__builtin_matrix_transpose(raw)}; }

  template <int H, int W> Mat<H, W> block(int top, int left) const {
    Mat<H, W> part;
    for (int j = 0; j < W; j++)
      for (int i = 0; i < H; i++)
        part.raw[i][j] = raw[top + i][left + j];
    return part;
  }
  template <int H, int W> void set_block(int top, int left, const Mat<H, W> &part) {
    for (int j = 0; j < W; j++)
      for (int i = 0; i < H; i++)
        raw[top + i][left + j] = part.raw[i][j];
  }

  Mat &operator+=(const Mat &other) {
    raw += other.raw;
    return *this;
  }
  Mat operator-(const Mat &other) const { return {raw - other.raw}; }
  Mat operator*(double scale) const { return {raw * scale}; }
  template <int K> Mat<R, K> operator*(const Mat<C, K> &other) const { return {raw * other.raw}; }
};

constexpr int JOINTS = 7;
using Vec3 = Mat<3, 1>;
using Pose = Mat<4, 4>;
using Jacobian = Mat<6, JOINTS>;

static Vec3 cross(const Vec3 &a, const Vec3 &b) {
  Vec3 c;
  for (int i = 0; i < 3; i++)
    c.raw[i][0] = a((i + 1) % 3) * b((i + 2) % 3) - a((i + 2) % 3) * b((i + 1) % 3);
  return c;
}

// Joints are held as the tangent of half their angle, which needs no trigonometry.
static Pose rotation(int axis, double t) {
  int a = (axis + 1) % 3, b = (axis + 2) % 3;
  Pose m = Pose::diagonal(1);
  m.raw[a][a] = m.raw[b][b] = (1 - t * t) / (1 + t * t);
  m.raw[b][a] = 2 * t / (1 + t * t);
  m.raw[a][b] = -m(b, a);
  return m;
}

struct Link {
  Pose offset;
  Mat<3, 3> inertia;
  double mass;
};

class Arm {
public:
  std::array<Link, JOINTS> links;

  void move_to(const Mat<JOINTS, 1> &joints) {
    frames_[0] = Pose::diagonal(1);
    for (int n = 0; n < JOINTS; n++)
      frames_[n + 1] = frames_[n] * rotation(2, joints(n)) * links[n].offset;
  }

  Vec3 origin(int frame) const { return frames_[frame].block<3, 1>(0, 3); }

  Jacobian jacobian(int link) const {
    Jacobian J = Jacobian::diagonal(0);
    for (int n = 0; n <= link; n++) {
      Vec3 axis = frames_[n].block<3, 1>(0, 2);
      J.set_block(0, n, cross(axis, origin(link + 1) - origin(n)));
      J.set_block(3, n, axis);
    }
    return J;
  }

  Mat<JOINTS, JOINTS> inertia() const {
    auto total = Mat<JOINTS, JOINTS>::diagonal(0);
    for (int n = 0; n < JOINTS; n++) {
      auto R = frames_[n + 1].block<3, 3>(0, 0);
      auto spatial = Mat<6, 6>::diagonal(links[n].mass);
      spatial.set_block(3, 3, R * links[n].inertia * R.transposed());
      Jacobian J = jacobian(n);
      total += J.transposed() * spatial * J;
    }
    return total;
  }

private:
  std::array<Pose, JOINTS + 1> frames_;
};

Arm arm;
std::array<Vec3, 4> waypoints;
Mat<JOINTS, 1> rest;
unsigned tick;

Mat<JOINTS, 1> joints, momentum;

static std::uint32_t seed;

// Uniform in [-1, 1).
static double rnd() {
  seed = seed * 1664525u + 1013904223u;
  return double(seed >> 8) / 8388608 - 1;
}

extern "C" void setup(void) {
  seed = 25;
  tick = 0;
  for (int n = 0; n < JOINTS; n++) {
    Link &link = arm.links[n];
    link.offset = rotation(0, n % 2 ? 1 : -1);
    link.inertia = Mat<3, 3>::diagonal(0);
    for (int i = 0; i < 3; i++) {
      link.offset.raw[i][3] = 0.1 + 0.15 * rnd();
      link.inertia.raw[i][i] = 0.05 + 0.02 * rnd();
    }
    link.mass = 2 + rnd();
    rest.raw[n][0] = 0.5 * rnd();
  }
  joints = rest;
  for (Vec3 &point : waypoints)
    for (int i = 0; i < 3; i++)
      point.raw[i][0] = 0.5 * rnd();
}

extern "C" void step(void) {
  arm.move_to(joints);
  auto wrench = Mat<6, 1>::diagonal(0);
  wrench.set_block(0, 0, waypoints[tick++ % waypoints.size()] - arm.origin(JOINTS));
  auto velocity = arm.jacobian(JOINTS - 1).transposed() * wrench - (joints - rest) * 0.5;
  momentum = arm.inertia() * velocity;
  joints += velocity * 0.1;
}

extern "C" double checksum(void) {
  double sum = 0;
  for (int n = 0; n < JOINTS; n++)
    sum += (n + 1) * (std::fabs(joints(n)) + 3 * std::fabs(momentum(n)));
  return sum;
}
