let rows = [];
for n in 0..input {
    rows.push(#{ id: n, team: `team ${n % 20}`, score: n * 37 % 101 });
}
let least = 30;
let kept = rows.filter(|row| row.score >= least).map(|row| #{ team: row.team, points: row.score * 2 });
let totals = #{};
for row in kept {
    totals[row.team] = (totals[row.team] ?? 0) + row.points;
}
totals.values().reduce(|sum, points| sum + points, 0) + kept.len()
