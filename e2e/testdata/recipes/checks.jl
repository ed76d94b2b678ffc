# This follows the manual's example, and sees its variables.
using LinearAlgebra
same(got, want) = size(got) == size(want) && isapprox(got, want) || error("got $got, want $want")
same(x, [1, 2])
same(u * Diagonal(s) * vh, [1 3 5; 2 4 6])
same(y, [2, 4])
same(B, A)

P = reshape(sin.(1:15), 3, 5)
Q = reshape(cos.(1:10), 5, 2)
same(linalgd("gemm", a=P, b=Q).c, P * Q)
same(linalgd("gemm", a=P, b=@view Q[:, 1]).c, P * Q[:, 1])
same(linalgd("gemm", a=P, b=Q[:, 1:1]).c, P * Q[:, 1:1])
same(linalgd("gemm", a=Q', b=(P + 2im * P .^ 2)').c, Q' * (P + 2im * P .^ 2)')
same(linalgd("gemm", a=Float32.(P), b=Float32.(Q)).c::Matrix{Float32}, P * Q)
same(linalgd("map", expr="p + k", p=reshape(1:24, 2, 3, 4), k=1).result::Array{Int,3}, reshape(2:25, 2, 3, 4))
same(linalgd("map", expr="!p", p=P .> 0).result::Matrix{Bool}, P .<= 0)
same(linalgd("map?expr=index(1)&shape=2,3").result, [0 1 2; 0 1 2])
same(linalgd("add", a=zeros(0, 3)).c, zeros(0, 3))
large = reshape(sin.(1:600000), 1000, :)
same(linalgd("add?transa=t", a=large).c, large')
f = linalgd("getrf?outputs=lu,piv,det", a=[1 2; 3 4])
same(f.piv, [1, 1])
same(f.det::Float64, -2)
same(linalgd("getrs"; f.lu, f.piv, b=[5, 11]).x, [1, 2])

same(linalgd("getrf", a=ones(2, 2)).lu, [1 1; 1 0])
for operands in ((; a=fill(-1, 1, 1)), (; a="nothing"), (a=A, colour="red"))
    try
        linalgd("potrf"; operands...)
    catch problem
        println("caught ", problem.msg)
    end
end
