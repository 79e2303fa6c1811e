package geom

import "math"

// Rigid is a rotation and a shift: where one frame's axes and origin lie in another.
type Rigid struct{ X, Y, Z, Origin Vec }

// Shift returns the transform that only moves.
func Shift(origin Vec) Rigid { return Rigid{Vec{X: 1}, Vec{Y: 1}, Vec{Z: 1}, origin} }

// RollPitchYaw turns about the fixed x, y and z axes, in that order and in radians, as URDF does.
func RollPitchYaw(origin, angles Vec) Rigid {
	sr, cr := math.Sincos(angles.X)
	sp, cp := math.Sincos(angles.Y)
	sy, cy := math.Sincos(angles.Z)
	return Rigid{
		X:      Vec{cy * cp, sy * cp, -sp},
		Y:      Vec{cy*sp*sr - sy*cr, sy*sp*sr + cy*cr, cp * sr},
		Z:      Vec{cy*sp*cr + sy*sr, sy*sp*cr - cy*sr, cp * cr},
		Origin: origin,
	}
}

// Along returns a frame at origin whose z is the unit vector axis, and whose x is as near to toward as can be.
func Along(origin, axis, toward Vec) Rigid {
	x := toward.Across(axis)
	if x.Norm() < 1e-6 {
		x = Vec{axis.Y - axis.Z, axis.Z + axis.X, -axis.X - axis.Y}.Add(Vec{X: 0.1}).Across(axis)
	}
	x = x.Unit()
	return Rigid{x, axis.Cross(x), axis, origin}
}

// Direction rotates a direction into the outer frame.
func (r Rigid) Direction(v Vec) Vec { return r.X.Scale(v.X).Add(r.Y.Scale(v.Y)).Add(r.Z.Scale(v.Z)) }

// Point moves a point into the outer frame.
func (r Rigid) Point(p Vec) Vec { return r.Direction(p).Add(r.Origin) }

// Of returns the place, in r's outer frame, of a frame that is given within r.
func (r Rigid) Of(inner Rigid) Rigid {
	return Rigid{r.Direction(inner.X), r.Direction(inner.Y), r.Direction(inner.Z), r.Point(inner.Origin)}
}

// Inverse returns the outer frame's place within the inner one.
func (r Rigid) Inverse() Rigid {
	back := Rigid{X: Vec{r.X.X, r.Y.X, r.Z.X}, Y: Vec{r.X.Y, r.Y.Y, r.Z.Y}, Z: Vec{r.X.Z, r.Y.Z, r.Z.Z}}
	back.Origin = back.Direction(r.Origin).Scale(-1)
	return back
}
