% This follows the manual's example, and sees its variables. Octave's assert compares sizes too.
same = @(got, want) assert(got, want, 1e-10);
same(x, [1; 2]);
same(s.u * diag(s.s) * s.vh, [1 3 5; 2 4 6]);
same(y, [2; 4]);
same(B, A);

P = reshape(sin(1:15), 3, 5);
Q = reshape(cos(1:10), 5, 2);
same(linalgd('gemm', 'a', P, 'b', Q).c, P * Q);
same(linalgd('gemm', 'a', P(1, :), 'b', Q).c, P(1, :) * Q);
same(linalgd('gemm', 'a', sparse(P), 'b', Q(:, 1)).c, P * Q(:, 1));
same(linalgd('gemm', 'a', P + 2i * P.^2, 'b', Q).c, (P + 2i * P.^2) * Q);
same(linalgd('map', 'expr', 'p + k', 'p', reshape(1:24, 2, 3, 4), 'k', 1).result, reshape(2:25, 2, 3, 4));
same(linalgd('map', 'expr', '!p', 'p', P > 0).result, double(P <= 0));
same(linalgd('map?expr=p&dtype=complex64', 'p', A * 1i).result, A * 1i);
same(linalgd('map?expr=index(1)&shape=2,3').result, [0 1 2; 0 1 2]);
same(linalgd('add', 'a', zeros(0, 3)).c, zeros(0, 3));
large = reshape(sin(1:600000), 1000, []);
same(linalgd('add?transa=t', 'a', large).c, large');
f = linalgd('getrf?outputs=lu,piv,det', 'a', [1 2; 3 4]);
same(f.piv, [1; 1]);
same(f.det, -2);
same(linalgd('getrs', 'lu', f.lu, 'piv', f.piv, 'b', [5; 11]).x, [1; 2]);

same(linalgd('getrf', 'a', ones(2)).lu, [1 1; 1 0]);
for operands = {{'a', -1}, {'a', 'nothing'}, {'a', A, 'colour', 'red'}}
  try
    linalgd('potrf', operands{1}{:});
  catch problem
    disp(['caught ' problem.message]);
  end
end
