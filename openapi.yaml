openapi: 3.0.3
info:
  title: linalgd
  version: 0.1.0
  description: |
    Arrays and dense linear algebra on a machine's GPUs. `POST /v1/{op}` runs one job and answers with its result; a client that
    hangs up cancels it.

    Operands are npy, npz, JSON, CSV or Matrix Market, gzipped or not, as the body or as the parts of a form. The format is
    recognised from the content, whatever the label. An operand in the query is the id or name of a stored matrix, and a bare array is the
    first operand that the query has not given. In linear algebra, axes in front of a matrix's two make a batch, and are broadcast
    as in NumPy. Parameters go in the query, or beside the operands in JSON or a form. Indices count from 0, except `info` and `line`.

    `map`, `reduce` and `scan` take an expression, such as `t = a * b; t / (t + 1)`, over operands and numbers that the caller names.
    `/v1/info` lists its functions, which are NumPy's, and its limits. In a query, write `+` as `%2B`.

    A CSV file that can be read two ways is refused, with the parameter that decides: `sep`, `decimal`, `header` or `index`. Each is for
    all of a request's files or, as in `a.header`, for one. In a form they go before the files.

    On a server with a token file, everything under `/v1` needs a bearer token, and a tenant sees only its own matrices and jobs.

    Where there are several replicas, any of them takes any id. A reply's header `Linalgd-Node` names the one that served it.

    Later releases may add routes, fields and codes, and clients must tolerate that.
  license: {name: Apache-2.0}
servers:
  - url: /
security:
  - {}
  - token: []
tags:
  - name: operations
  - name: matrices
  - name: jobs
  - name: operating
  - name: pages
  - name: replicas
    description: What replicas ask of each other. Clients have no use for these.

paths:
  # The operations are generated from their declarations in kernels/. Run `make generate` instead of editing them.
  /v1/gemm:
    post:
      operationId: gemm
      tags: [operations]
      summary: "Multiply matrices"
      description: |
        Gives `c` = alpha·op(a)·op(b) + beta·c, shaped as `numpy.matmul` shapes it. As in the reference BLAS, NaN spreads, an operand whose scalar is 0 is never read, and an inner dimension of 0 gives beta·c. `alpha` and `beta` are first rounded to the result's precision.

        The shapes are `(m?,k),(k,n?),(m?,n?)->(m?,n?)`, or with `diagonal=true` `(m,k),(k,n),(p)->(p); p=min(m,n)`.
        The outputs are `c`.
      parameters:
        - name: a
          in: query
          description: "A matrix, or a vector that counts as a row. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A matrix, or a vector that counts as a column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: c
          in: query
          description: "What the product is added to. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: alpha
          in: query
          description: "Scales the product. The default is `1`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: beta
          in: query
          description: "Scales the operand `c`. It is 1 by default, and without `c` it can only be 0."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: transa
          in: query
          description: "op(a): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - name: transb
          in: query
          description: "op(b): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - name: diagonal
          in: query
          description: "Gives only the product's diagonal, as a vector. The default is `false`."
          schema: {type: boolean}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    c: {$ref: "#/components/schemas/Operand"}
                    alpha: {$ref: "#/components/schemas/OperandOrScalar"}
                    beta: {$ref: "#/components/schemas/OperandOrScalar"}
                    transa: {type: string, enum: ["n", "t", "c"]}
                    transb: {type: string, enum: ["n", "t", "c"]}
                    diagonal: {type: boolean}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                c: {$ref: "#/components/schemas/File"}
                alpha: {$ref: "#/components/schemas/FormParameter"}
                beta: {$ref: "#/components/schemas/FormParameter"}
                transa: {$ref: "#/components/schemas/FormParameter"}
                transb: {$ref: "#/components/schemas/FormParameter"}
                diagonal: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/matmul:
    post:
      operationId: matmul
      tags: [operations]
      summary: "Multiply matrices of any dtype"
      description: |
        Gives `numpy.matmul(a, b)`, in NumPy's dtype. Integers are exact and wrap around, and for bool the sum is "or". Only a floating product can be streamed through a device that is too small for it.

        The shapes are `(m?,k),(k,n?)->(m?,n?)`.
        The outputs are `c`.
      parameters:
        - name: a
          in: query
          description: "A matrix, or a vector that counts as a row. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A matrix, or a vector that counts as a column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/add:
    post:
      operationId: add
      tags: [operations]
      summary: "Add, scale or transpose"
      description: |
        Gives `c` = alpha·op(a) + beta·op(b). NaN spreads, but an operand whose scalar is 0 is never read.

        The shapes are `(m,n?),(m,n?)->(m,n?)`.
        The outputs are `c`.
      parameters:
        - name: a
          in: query
          description: "A matrix or a vector. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "Without it, `c` is alpha·op(a). In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: alpha
          in: query
          description: "Scales op(a). The default is `1`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: beta
          in: query
          description: "Scales op(b). The default is `1`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: transa
          in: query
          description: "op(a): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - name: transb
          in: query
          description: "op(b): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - name: dtype
          in: query
          description: "Widens the result to at least this dtype. Nothing narrows it."
          schema: {type: string, enum: ["float32", "float64", "complex64", "complex128"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    alpha: {$ref: "#/components/schemas/OperandOrScalar"}
                    beta: {$ref: "#/components/schemas/OperandOrScalar"}
                    transa: {type: string, enum: ["n", "t", "c"]}
                    transb: {type: string, enum: ["n", "t", "c"]}
                    dtype: {type: string, enum: ["float32", "float64", "complex64", "complex128"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                alpha: {$ref: "#/components/schemas/FormParameter"}
                beta: {$ref: "#/components/schemas/FormParameter"}
                transa: {$ref: "#/components/schemas/FormParameter"}
                transb: {$ref: "#/components/schemas/FormParameter"}
                dtype: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/potrf:
    post:
      operationId: potrf
      tags: [operations]
      summary: "Cholesky factorization"
      description: |
        Factors a + shift·I as L·Lᴴ, or with `uplo=upper` as Uᴴ·U. Without `uplo`, `a` must be Hermitian: entries (i, j) and (j, i) may differ by sqrt(eps·aᵢᵢ·aⱼⱼ), which allows for the rounding in a computed Gram matrix. With `uplo`, the imaginary part of the diagonal is ignored, as in LAPACK. `shift` must be real.

        The shapes are `(n,n)->(n,n)`.
        The outputs are `factor`, and on request `info`, `logdet`, `sign`, `det`.
      parameters:
        - name: a
          in: query
          description: "A Hermitian positive definite matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - name: shift
          in: query
          description: "Works on a + shift·I. The default is `0`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[4, 2], [2, 10]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    shift: {$ref: "#/components/schemas/OperandOrScalar"}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/potrs:
    post:
      operationId: potrs
      tags: [operations]
      summary: "Solve with a Cholesky factor"
      description: |
        Gives the `x` of a·x = b, from the factor of `a`. Without `uplo`, the factor's triangle is the one that is not zero.

        The shapes are `(n,n),(n,k?)->(n,k?)`.
        The outputs are `x`.
      parameters:
        - name: factor
          in: query
          description: "L or U, as `potrf` gives it. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"factor": [[2, 0], [1, 3]], "b": [8, 22]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    factor: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                factor: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/posv:
    post:
      operationId: posv
      tags: [operations]
      summary: "Solve a positive definite system"
      description: |
        Gives the `x` of (a + shift·I)·x = b, by Cholesky. It reads `a` as `potrf` does.

        The shapes are `(n,n),(n,k?)->(n,k?)`.
        The outputs are `x`, and on request `info`, `logdet`, `sign`, `det`, `rcond`.
      parameters:
        - name: a
          in: query
          description: "A Hermitian positive definite matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - name: shift
          in: query
          description: "Works on a + shift·I. The default is `0`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: check_condition
          in: query
          description: "Reports `rcond`, and warns `ill_conditioned` if it is under eps. In a solver, that costs about five more solves with one right side. The default is `true`."
          schema: {type: boolean}
        - name: report_rcond
          in: query
          description: "With `false`, a solver still warns but omits `rcond`. In double precision that usually takes one solve instead of five. A matrix right at the threshold is then missed about once in 100,000 times. The default is `true`."
          schema: {type: boolean}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[4, 2], [2, 10]], "b": [8, 22]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    shift: {$ref: "#/components/schemas/OperandOrScalar"}
                    check_condition: {type: boolean}
                    report_rcond: {type: boolean}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                report_rcond: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/getrf:
    post:
      operationId: getrf
      tags: [operations]
      summary: "LU factorization with partial pivoting"
      description: |
        Factors a + shift·I, square or not, as `scipy.linalg.lu_factor` does. A singular matrix succeeds, with `info` and the warning `singular`.

        The shapes are `(m,n)->(m,n),(p); p=min(m,n)`.
        The outputs are `lu`, `piv`, and on request `info`, `logdet`, `sign`, `det`.
      parameters:
        - name: a
          in: query
          description: "A matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: shift
          in: query
          description: "Works on a + shift·I. The default is `0`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [4, 4]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    shift: {$ref: "#/components/schemas/OperandOrScalar"}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/getrs:
    post:
      operationId: getrs
      tags: [operations]
      summary: "Solve with LU factors"
      description: |
        Gives the `x` of op(a)·x = b, from the outputs of `getrf`.

        The shapes are `(n,n),(n),(n,k?)->(n,k?)`.
        The outputs are `x`.
      parameters:
        - name: lu
          in: query
          description: "The packed factors of `a`. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: piv
          in: query
          description: "The pivots, counting from 0, in any dtype. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: trans
          in: query
          description: "op(a): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"lu": [[4, 4], [0.25, 1]], "piv": [1, 1], "b": [5, 12]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    lu: {$ref: "#/components/schemas/Operand"}
                    piv: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    trans: {type: string, enum: ["n", "t", "c"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                lu: {$ref: "#/components/schemas/File"}
                piv: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                trans: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/gesv:
    post:
      operationId: gesv
      tags: [operations]
      summary: "Solve a general system"
      description: |
        Gives the `x` of (a + shift·I)·x = b, by LU with partial pivoting.

        The shapes are `(n,n),(n,k?)->(n,k?)`.
        The outputs are `x`, and on request `info`, `logdet`, `sign`, `det`, `rcond`.
      parameters:
        - name: a
          in: query
          description: "A square matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: shift
          in: query
          description: "Works on a + shift·I. The default is `0`."
          schema: {$ref: "#/components/schemas/ScalarText"}
        - name: check_condition
          in: query
          description: "Reports `rcond`, and warns `ill_conditioned` if it is under eps. In a solver, that costs about five more solves with one right side. The default is `true`."
          schema: {type: boolean}
        - name: report_rcond
          in: query
          description: "With `false`, a solver still warns but omits `rcond`. In double precision that usually takes one solve instead of five. A matrix right at the threshold is then missed about once in 100,000 times. The default is `true`."
          schema: {type: boolean}
        - name: refine
          in: query
          description: "Factors in single precision and refines `x` to a double-precision residual, or warns `not_refined`. The default is `false`."
          schema: {type: boolean}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [4, 4]], "b": [5, 12]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    shift: {$ref: "#/components/schemas/OperandOrScalar"}
                    check_condition: {type: boolean}
                    report_rcond: {type: boolean}
                    refine: {type: boolean}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                report_rcond: {$ref: "#/components/schemas/FormParameter"}
                refine: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/inv:
    post:
      operationId: inv
      tags: [operations]
      summary: "Invert a matrix"
      description: |
        Gives the inverse of `a`, by LU with partial pivoting. Its `rcond` is exact, and costs next to nothing.

        The shapes are `(n,n)->(n,n)`.
        The outputs are `inverse`, and on request `info`, `logdet`, `sign`, `det`, `rcond`.
      parameters:
        - name: a
          in: query
          description: "A square matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: check_condition
          in: query
          description: "Reports `rcond`, and warns `ill_conditioned` if it is under eps. In a solver, that costs about five more solves with one right side. The default is `true`."
          schema: {type: boolean}
        - name: method
          in: query
          description: "How products are computed: `native` by BLAS, `ozaki` in integers if that is provably as accurate, and `auto` by whichever should be faster. The default is `auto`."
          schema: {type: string, enum: ["auto", "native", "ozaki"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [4, 4]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    check_condition: {type: boolean}
                    method: {type: string, enum: ["auto", "native", "ozaki"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                method: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/trsm:
    post:
      operationId: trsm
      tags: [operations]
      summary: "Solve a triangular system"
      description: |
        Gives the `x` of op(a)·x = b. Without `uplo`, the triangle is the one that is not zero.

        The shapes are `(n,n),(n,k?)->(n,k?)`.
        The outputs are `x`, and on request `rcond`.
      parameters:
        - name: a
          in: query
          description: "A triangular matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - name: trans
          in: query
          description: "op(a): `n` leaves it as it is, `t` transposes it, and `c` conjugates and transposes it. The default is `n`."
          schema: {type: string, enum: ["n", "t", "c"]}
        - name: unit_diagonal
          in: query
          description: "Takes the diagonal as ones, without reading it. The default is `false`."
          schema: {type: boolean}
        - name: check_condition
          in: query
          description: "Reports `rcond`, and warns `ill_conditioned` if it is under eps. In a solver, that costs about five more solves with one right side. The default is `false`."
          schema: {type: boolean}
        - name: report_rcond
          in: query
          description: "With `false`, a solver still warns but omits `rcond`. In double precision that usually takes one solve instead of five. A matrix right at the threshold is then missed about once in 100,000 times. The default is `true`."
          schema: {type: boolean}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[2, 0], [1, 3]], "b": [2, 7]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    trans: {type: string, enum: ["n", "t", "c"]}
                    unit_diagonal: {type: boolean}
                    check_condition: {type: boolean}
                    report_rcond: {type: boolean}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                trans: {$ref: "#/components/schemas/FormParameter"}
                unit_diagonal: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                report_rcond: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/trtri:
    post:
      operationId: trtri
      tags: [operations]
      summary: "Invert a triangular matrix"
      description: |
        Gives the inverse of a triangular `a`. Without `uplo`, the triangle is the one that is not zero.

        The shapes are `(n,n)->(n,n)`.
        The outputs are `inverse`, and on request `rcond`.
      parameters:
        - name: a
          in: query
          description: "A triangular matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - name: unit_diagonal
          in: query
          description: "Takes the diagonal as ones, without reading it. The default is `false`."
          schema: {type: boolean}
        - name: check_condition
          in: query
          description: "Reports `rcond`, and warns `ill_conditioned` if it is under eps. In a solver, that costs about five more solves with one right side. The default is `true`."
          schema: {type: boolean}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[2, 0], [1, 4]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    unit_diagonal: {type: boolean}
                    check_condition: {type: boolean}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                unit_diagonal: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/qr:
    post:
      operationId: qr
      tags: [operations]
      summary: "QR factorization"
      description: |
        Factors a as Q·R, at any rank. The signs are LAPACK's: R's diagonal is real, and may be negative. With `outputs=r`, Q is not formed.

        The shapes are `(m,n)->(m,p),(p,n); p=min(m,n)`, or with `mode=complete` `(m,n)->(m,m),(m,n)`.
        The outputs are `q`, `r`.
      parameters:
        - name: a
          in: query
          description: "A matrix of any shape. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: mode
          in: query
          description: "`complete` makes Q square, and adds rows of zeros to R. The default is `reduced`."
          schema: {type: string, enum: ["reduced", "complete"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[3, 1], [4, 2], [0, 2]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    mode: {type: string, enum: ["reduced", "complete"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                mode: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/lstsq:
    post:
      operationId: lstsq
      tags: [operations]
      summary: "Least squares"
      description: |
        Gives the `x` that makes ‖a·x − b‖ least, and the shortest one if there are several. Like NumPy, it computes in double precision, and rounds the outputs if the operands are single.

        The shapes are `(m,n),(m,k?)->(n,k?),(k?),(),(p); p=min(m,n)`.
        The outputs are `x`, and on request `residuals`, `rank`, `s`.
      parameters:
        - name: a
          in: query
          description: "A matrix of any shape and rank. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A vector, or a matrix with one right side in each column. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: rcond
          in: query
          description: "Singular values up to rcond times the largest count as zero. The default is 2.2e-16·max(m, n)."
          schema: {type: number}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 0], [1, 1], [1, 2]], "b": [1, 2, 4]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    rcond: {type: number}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                rcond: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/eigh:
    post:
      operationId: eigh
      tags: [operations]
      summary: "Eigenvalues and eigenvectors of a Hermitian matrix"
      description: |
        Solves a·v = w·v, or with `b`, a·v = w·b·v. Without `uplo`, both must be Hermitian, as for `potrf`, except that entries of `a` may also differ by 8·eps·‖a‖. `k` is `n` unless `subset_by_index` is given. With `uplo`, the imaginary part of the diagonal is ignored. `outputs=w` computes no vectors.

        The shapes are `(n,n),(n,n)->(k),(n,k); k=subset(n)`.
        The outputs are `w`, `v`.
      parameters:
        - name: a
          in: query
          description: "A Hermitian matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: b
          in: query
          description: "A Hermitian positive definite matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: uplo
          in: query
          description: "`lower` or `upper`: the only triangle that is read."
          schema: {type: string, enum: ["lower", "upper"]}
        - name: subset_by_index
          in: query
          description: "`LO,HI` gives only the eigenvalues with these indices, from 0 and both included. `0,4` is the five smallest."
          allowEmptyValue: true
          schema: {type: string}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[2, 1], [1, 2]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    uplo: {type: string, enum: ["lower", "upper"]}
                    subset_by_index: {$ref: "#/components/schemas/List"}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                subset_by_index: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/svd:
    post:
      operationId: svd
      tags: [operations]
      summary: "Singular value decomposition"
      description: |
        Factors a as u·diag(s)·vh. As in LAPACK, the error in each singular value is small beside the largest. `outputs=s` computes no vectors, and for a tall matrix, `outputs=s,vh` does not form `u`.

        The shapes are `(m,n)->(m,p),(p),(p,n); p=min(m,n)`, or with `full_matrices=true` `(m,n)->(m,m),(p),(n,n); p=min(m,n)`.
        The outputs are `u`, `s`, `vh`.
      parameters:
        - name: a
          in: query
          description: "A matrix of any shape. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: full_matrices
          in: query
          description: "Makes `u` and `vh` square. The default is `false`."
          schema: {type: boolean}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[3, 0], [4, 5]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    full_matrices: {type: boolean}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                full_matrices: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/eig:
    post:
      operationId: eig
      tags: [operations]
      summary: "Eigenvalues and eigenvectors of a general matrix"
      description: |
        Solves a·v = w·v. Both outputs are always complex. A real matrix's eigenvalues are exactly real, or come in conjugate pairs. `outputs=w` computes no vectors. On a GPU this needs CUDA 12.6 Update 2 or later.

        The shapes are `(n,n)->(n),(n,n)`.
        The outputs are `w`, `v`.
      parameters:
        - name: a
          in: query
          description: "A square matrix. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, -2], [2, 1]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/view:
    post:
      operationId: view
      tags: [operations]
      summary: "Slice, permute or reshape"
      description: |
        Give one of `index`, `permute`, `reshape`, `broadcast`, `diagonal` and `strides`. Within a plan it copies nothing, unless NumPy would or `result` is an output of the plan.

        The outputs are `result`.
      parameters:
        - name: a
          in: query
          description: "Any array. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: index
          in: query
          description: "Integers, slices, `None` and `...`, as in NumPy: `0, 1:5, ::-1`."
          allowEmptyValue: true
          schema: {type: string}
        - name: permute
          in: query
          description: "The axes in their new order."
          allowEmptyValue: true
          schema: {type: string}
        - name: reshape
          in: query
          description: "The new shape. One length may be -1."
          allowEmptyValue: true
          schema: {type: string}
        - name: broadcast
          in: query
          description: "The shape to which `a` is repeated."
          allowEmptyValue: true
          schema: {type: string}
        - name: diagonal
          in: query
          description: "A diagonal of the last two axes: 0 is the main one, and 1 the one above it."
          schema: {type: integer}
        - name: shape
          in: query
          description: "With `strides`, takes element `offset` + i·strides[0] + j·strides[1] + … of `a`, counted in C order."
          allowEmptyValue: true
          schema: {type: string}
        - name: strides
          in: query
          description: "In elements, for each axis of `shape`."
          allowEmptyValue: true
          schema: {type: string}
        - name: offset
          in: query
          description: "It is 0 by default."
          schema: {type: integer}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "index": "::-1, 0"}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    index: {type: string}
                    permute: {$ref: "#/components/schemas/List"}
                    reshape: {$ref: "#/components/schemas/List"}
                    broadcast: {$ref: "#/components/schemas/List"}
                    diagonal: {type: integer}
                    shape: {$ref: "#/components/schemas/List"}
                    strides: {$ref: "#/components/schemas/List"}
                    offset: {type: integer}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                index: {$ref: "#/components/schemas/FormParameter"}
                permute: {$ref: "#/components/schemas/FormParameter"}
                reshape: {$ref: "#/components/schemas/FormParameter"}
                broadcast: {$ref: "#/components/schemas/FormParameter"}
                diagonal: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                strides: {$ref: "#/components/schemas/FormParameter"}
                offset: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/map:
    post:
      operationId: map
      tags: [operations]
      summary: "Evaluate an elementwise expression"
      description: |
        Gives the value of `expr` at each element, in one pass over the operands. Dtypes and values are NumPy's.

        It takes operands under names of the caller's choice. The arrays and numbers that `expr` names. The arrays are broadcast together, as in NumPy. In the query, each is the id or name of a stored matrix or a number.

        The outputs are `result`.
      parameters:
        - name: expr
          in: query
          description: "The expression, such as `t = a * b; t / (t + 1)`. It is required, here or in the body."
          allowEmptyValue: true
          schema: {type: string}
        - name: shape
          in: query
          description: "The shape that the operands are broadcast to. With it, `expr` needs no operand."
          allowEmptyValue: true
          schema: {type: string}
        - name: dtype
          in: query
          description: "Converts the result."
          schema: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"expr": "s * exp(-d * d / 2)", "d": [[0, 1], [1, 0]], "s": 2.5}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/OperandOrScalar"}
                  properties:
                    expr: {type: string}
                    shape: {$ref: "#/components/schemas/List"}
                    dtype: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                expr: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                dtype: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/reduce:
    post:
      operationId: reduce
      tags: [operations]
      summary: "Reduce along axes"
      description: |
        Combines the values of `expr` along some axes, without storing them. Sums are pairwise or compensated, and the same operands give the same bits on the same device. The expression may have up to 2⁴⁰ elements.

        It takes operands under names of the caller's choice. The arrays and numbers that `expr` names. The arrays are broadcast together, as in NumPy. In the query, each is the id or name of a stored matrix or a number.

        The outputs are `result`.
      parameters:
        - name: reduction
          in: query
          description: "As NumPy's function of that name. `argmin` and `argmax` count through the reduced axes in C order. It is required, here or in the body."
          schema: {type: string, enum: ["sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean", "var", "std"]}
        - name: expr
          in: query
          description: "The expression. With one operand it may be left out, and is then that operand."
          allowEmptyValue: true
          schema: {type: string}
        - name: shape
          in: query
          description: "The shape that the operands are broadcast to. With it, `expr` needs no operand."
          allowEmptyValue: true
          schema: {type: string}
        - name: axes
          in: query
          description: "The axes to reduce, which are all of them by default."
          allowEmptyValue: true
          schema: {type: string}
        - name: keepdims
          in: query
          description: "Keeps the reduced axes, with length 1. The default is `false`."
          schema: {type: boolean}
        - name: correction
          in: query
          description: "`var` and `std` divide by the count minus this, and give NaN unless that is positive. The default is `0`."
          schema: {type: number}
        - name: dtype
          in: query
          description: "Converts the values first. By default `sum` and `prod` widen bool and the integers to 64 bits, and `mean`, `var` and `std` take them as float64."
          schema: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"reduction": "sum", "expr": "a * a", "a": [[1, 2], [3, 4]], "axes": [1]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/OperandOrScalar"}
                  properties:
                    reduction: {type: string, enum: ["sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "mean", "var", "std"]}
                    expr: {type: string}
                    shape: {$ref: "#/components/schemas/List"}
                    axes: {$ref: "#/components/schemas/List"}
                    keepdims: {type: boolean}
                    correction: {type: number}
                    dtype: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                reduction: {$ref: "#/components/schemas/FormParameter"}
                expr: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                axes: {$ref: "#/components/schemas/FormParameter"}
                keepdims: {$ref: "#/components/schemas/FormParameter"}
                correction: {$ref: "#/components/schemas/FormParameter"}
                dtype: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/scan:
    post:
      operationId: scan
      tags: [operations]
      summary: "Take cumulative sums or products"
      description: |
        Gives the running sums or products of `expr` along one axis, as `numpy.cumsum` and `numpy.cumprod` do.

        It takes operands under names of the caller's choice. The arrays and numbers that `expr` names. The arrays are broadcast together, as in NumPy. In the query, each is the id or name of a stored matrix or a number.

        The outputs are `result`.
      parameters:
        - name: reduction
          in: query
          description: "`sum` or `prod`. It is required, here or in the body."
          schema: {type: string, enum: ["sum", "prod"]}
        - name: expr
          in: query
          description: "The expression. With one operand it may be left out, and is then that operand."
          allowEmptyValue: true
          schema: {type: string}
        - name: shape
          in: query
          description: "The shape that the operands are broadcast to. With it, `expr` needs no operand."
          allowEmptyValue: true
          schema: {type: string}
        - name: axis
          in: query
          description: "The axis to go along. The default is `-1`."
          schema: {type: integer}
        - name: dtype
          in: query
          description: "Converts the values first. By default bool and the integers are widened to 64 bits."
          schema: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"reduction": "sum", "a": [[1, 2, 3], [4, 5, 6]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/OperandOrScalar"}
                  properties:
                    reduction: {type: string, enum: ["sum", "prod"]}
                    expr: {type: string}
                    shape: {$ref: "#/components/schemas/List"}
                    axis: {type: integer}
                    dtype: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                reduction: {$ref: "#/components/schemas/FormParameter"}
                expr: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                axis: {$ref: "#/components/schemas/FormParameter"}
                dtype: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/gather:
    post:
      operationId: gather
      tags: [operations]
      summary: "Index with arrays or masks"
      description: |
        Gives `a[index]`, by NumPy's rules for advanced indexing. A mask needs `count`.

        It takes operands under names of the caller's choice. Arrays of integers, and masks of dtype bool, under the names that `index` uses. In the query, each is the id or name of a stored matrix.

        The outputs are `result`.
      parameters:
        - name: a
          in: query
          description: "Any array. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: index
          in: query
          description: "As in NumPy, with a name for each array: `rows, :, cols`. It is required, here or in the body."
          allowEmptyValue: true
          schema: {type: string}
        - name: count
          in: query
          description: "The number of true elements in a mask, or in each of several."
          allowEmptyValue: true
          schema: {type: string}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "rows": {"dtype": "int64", "data": [1, 1, 0]}, "index": "rows, ::-1"}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/Operand"}
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    index: {type: string}
                    count: {$ref: "#/components/schemas/List"}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                index: {$ref: "#/components/schemas/FormParameter"}
                count: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/scatter:
    post:
      operationId: scatter
      tags: [operations]
      summary: "Assign to a part of an array"
      description: |
        Gives `a` as it is after `a[index] = values`. The last of repeated indices wins. A mask needs `count`, unless it is the only index array and `values` is broadcast along it. With `shape` and `strides`, `index` applies to that view of `a`.

        It takes operands under names of the caller's choice. Arrays of integers, and masks of dtype bool, under the names that `index` uses. In the query, each is the id or name of a stored matrix.

        The outputs are `result`.
      parameters:
        - name: a
          in: query
          description: "Any array. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: values
          in: query
          description: "They are broadcast to the shape of `a[index]`, and converted to the dtype of `a`. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: index
          in: query
          description: "As in NumPy, with a name for each array: `rows, :, cols`."
          allowEmptyValue: true
          schema: {type: string}
        - name: count
          in: query
          description: "The number of true elements in a mask, or in each of several."
          allowEmptyValue: true
          schema: {type: string}
        - name: shape
          in: query
          description: "With `strides`, takes element `offset` + i·strides[0] + j·strides[1] + … of `a`, counted in C order."
          allowEmptyValue: true
          schema: {type: string}
        - name: strides
          in: query
          description: "In elements, for each axis of `shape`."
          allowEmptyValue: true
          schema: {type: string}
        - name: offset
          in: query
          description: "It is 0 by default."
          schema: {type: integer}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
      requestBody:
        content:
          application/json:
            example: {"a": [[1, 2], [3, 4]], "values": [5, 6], "index": ":, 0"}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/Operand"}
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    values: {$ref: "#/components/schemas/Operand"}
                    index: {type: string}
                    count: {$ref: "#/components/schemas/List"}
                    shape: {$ref: "#/components/schemas/List"}
                    strides: {$ref: "#/components/schemas/List"}
                    offset: {type: integer}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                values: {$ref: "#/components/schemas/File"}
                index: {$ref: "#/components/schemas/FormParameter"}
                count: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                strides: {$ref: "#/components/schemas/FormParameter"}
                offset: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/nonzero:
    post:
      operationId: nonzero
      tags: [operations]
      summary: "Find the elements that are not zero"
      description: |
        Gives the indices of the elements of `a` that are not zero or false, in C order.

        The outputs are `indices`.
      parameters:
        - name: a
          in: query
          description: "Any array. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: count
          in: query
          description: "The number of elements that are not zero. If it is wrong, the error gives the right one. It is required, here or in the body."
          schema: {type: integer}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [[0, 2], [3, 0]], "count": 2}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    count: {type: integer}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                count: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/concat:
    post:
      operationId: concat
      tags: [operations]
      summary: "Join arrays along an axis"
      description: |
        The arrays must have the same shape, except along `axis`. Their dtypes combine as in NumPy.

        It takes operands under names of the caller's choice. The arrays to join, under any names. In the query, each is the id or name of a stored matrix.

        The outputs are `result`.
      parameters:
        - name: arrays
          in: query
          description: "The operands' names, in order. Names that differ only in a number, such as `x2` and `x10`, need none."
          allowEmptyValue: true
          schema: {type: string}
        - name: axis
          in: query
          description: "The axis along which they are joined. The default is `0`."
          schema: {type: integer}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"x1": [[1, 2]], "x2": [[3, 4], [5, 6]]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: {$ref: "#/components/schemas/Operand"}
                  properties:
                    arrays: {$ref: "#/components/schemas/List"}
                    axis: {type: integer}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                arrays: {$ref: "#/components/schemas/FormParameter"}
                axis: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
              x-named-operands: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/sort:
    post:
      operationId: sort
      tags: [operations]
      summary: "Sort along an axis"
      description: |
        Equal elements keep their order, in either direction. As in NumPy, -0 equals 0, NaN is the largest, and complex numbers go by their real parts first.

        The outputs are `values`, `indices`.
      parameters:
        - name: a
          in: query
          description: "An array with at least one axis. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: axis
          in: query
          description: "The axis along which to sort. The default is `-1`."
          schema: {type: integer}
        - name: descending
          in: query
          description: "Puts the largest first. The default is `false`."
          schema: {type: boolean}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [3, 1, 2, 1]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    axis: {type: integer}
                    descending: {type: boolean}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                axis: {$ref: "#/components/schemas/FormParameter"}
                descending: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/searchsorted:
    post:
      operationId: searchsorted
      tags: [operations]
      summary: "Find where values belong in a sorted vector"
      description: |
        Gives the index at which each of `values` could be inserted to keep `a` sorted, comparing in their common dtype.

        The outputs are `indices`.
      parameters:
        - name: a
          in: query
          description: "A vector in ascending order, as `sort` gives it. That is not checked. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: values
          in: query
          description: "Any array. In the query, it is the id or name of a stored matrix."
          schema: {$ref: "#/components/schemas/MatrixID"}
        - name: side
          in: query
          description: "On which side of equal elements a value belongs. The default is `left`."
          schema: {type: string, enum: ["left", "right"]}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"a": [1, 2, 2, 4], "values": [2, 3]}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    values: {$ref: "#/components/schemas/Operand"}
                    side: {type: string, enum: ["left", "right"]}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                values: {$ref: "#/components/schemas/File"}
                side: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/random:
    post:
      operationId: random
      tags: [operations]
      summary: "Draw random numbers"
      description: |
        The generator is Philox4x32-10. The same parameters give the same bits on every device, and a longer array starts with the elements of a shorter one. The values are not those that NumPy gives for the seed, and are not for cryptography.

        The outputs are `result`.
      parameters:
        - name: distribution
          in: query
          description: "`uniform` has 0 ≤ x < 1, `normal` has mean 0 and variance 1, and `integers` has `low` ≤ x < `high`. The default is `uniform`."
          schema: {type: string, enum: ["uniform", "normal", "integers"]}
        - name: shape
          in: query
          description: "Without it the result is one number."
          allowEmptyValue: true
          schema: {type: string}
        - name: dtype
          in: query
          description: "`float64` (the default) or `float32`. For `integers`, `bool` or an integer dtype, and `int64` by default."
          schema: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]}
        - name: seed
          in: query
          description: "From 0 to 2⁶⁴ − 1. It is required, here or in the body."
          schema: {type: integer}
        - name: stream
          in: query
          description: "From 0 (the default) to 2⁶⁴ − 1. Each gives independent numbers, so use a new one for each draw."
          schema: {type: integer}
        - name: low
          in: query
          description: "The least of the `integers`. It is 0 by default."
          schema: {type: integer}
        - name: high
          in: query
          description: "One more than the greatest of the `integers`, which need it."
          schema: {type: integer}
        - $ref: "#/components/parameters/on_error"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/outputs"
        - $ref: "#/components/parameters/store"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        content:
          application/json:
            example: {"distribution": "normal", "shape": [2, 3], "seed": 7}
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  properties:
                    distribution: {type: string, enum: ["uniform", "normal", "integers"]}
                    shape: {$ref: "#/components/schemas/List"}
                    dtype: {type: string, enum: ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]}
                    seed: {type: integer}
                    stream: {type: integer}
                    low: {type: integer}
                    high: {type: integer}
                    on_error: {type: string, enum: ["fail", "continue"]}
                    verify: {type: boolean}
                    outputs: {$ref: "#/components/schemas/List"}
                    store: {type: boolean}
                    ttl: {type: number}
                    soft_ttl: {type: boolean}
                    persist: {type: boolean}
                    name: {type: string}
                    device: {type: string}
                    timeout: {type: number}
                    format: {type: string, enum: ["npy", "npz", "json", "csv", "mtx"]}
                    sep: {type: string}
                    decimal: {type: string}
                    header: {type: boolean}
                    index: {type: boolean}
          multipart/form-data:
            schema:
              type: object
              properties:
                distribution: {$ref: "#/components/schemas/FormParameter"}
                shape: {$ref: "#/components/schemas/FormParameter"}
                dtype: {$ref: "#/components/schemas/FormParameter"}
                seed: {$ref: "#/components/schemas/FormParameter"}
                stream: {$ref: "#/components/schemas/FormParameter"}
                low: {$ref: "#/components/schemas/FormParameter"}
                high: {$ref: "#/components/schemas/FormParameter"}
                on_error: {$ref: "#/components/schemas/FormParameter"}
                verify: {$ref: "#/components/schemas/FormParameter"}
                outputs: {$ref: "#/components/schemas/FormParameter"}
                store: {$ref: "#/components/schemas/FormParameter"}
                ttl: {$ref: "#/components/schemas/FormParameter"}
                soft_ttl: {$ref: "#/components/schemas/FormParameter"}
                persist: {$ref: "#/components/schemas/FormParameter"}
                name: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
                sep: {$ref: "#/components/schemas/FormParameter"}
                decimal: {$ref: "#/components/schemas/FormParameter"}
                header: {$ref: "#/components/schemas/FormParameter"}
                index: {$ref: "#/components/schemas/FormParameter"}
              additionalProperties: true
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  # End of the generated operations.

  /v1/matrices:
    post:
      operationId: storeMatrix
      tags: [matrices]
      summary: Store one array
      description: The body is in any format, or a form of one part. The array keeps its dtype.
      parameters:
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/near"
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
      requestBody:
        required: true
        content:
          application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Operand"}, {type: object, maxProperties: 1}]}}
          multipart/form-data: {schema: {type: object, additionalProperties: true, description: "One file, under any name."}}
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
          text/csv: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "201": {$ref: "#/components/responses/Matrix"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    patch:
      operationId: renew
      tags: [matrices]
      summary: Renew many matrices and job records at once
      description: Each lasts for `ttl` from now, and after each later use. One that is persisted or kept by its name counts as renewed.
      requestBody:
        required: true
        content:
          application/json:
            example: {ids: [], ttl: 600}
            schema:
              type: object
              additionalProperties: false
              required: [ids, ttl]
              properties:
                ids: {type: array, maxItems: 100000, items: {type: string}, description: "Of matrices or jobs, on any replicas."}
                ttl: {$ref: "#/components/schemas/TTL"}
                lease:
                  description: Leaves each matrix's own `ttl` alone, and takes or renews a lease of this name. A matrix lasts while it has one.
                  allOf: [{$ref: "#/components/schemas/Label"}]
      responses:
        "200": {$ref: "#/components/responses/SkippedIDs"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteMatrices
      tags: [matrices]
      summary: Delete many matrices at once
      description: A plan's `free` does the same without a request of its own.
      parameters:
        - $ref: "#/components/parameters/tenant"
      requestBody:
        required: true
        content:
          application/json:
            example: {ids: []}
            schema:
              type: object
              additionalProperties: false
              required: [ids]
              properties:
                ids: {type: array, maxItems: 100000, items: {type: string}, description: "Of matrices, on any replicas."}
                lease:
                  description: Only ends this lease, or with `creator` the matrix's own `ttl`. A matrix is deleted if nothing else keeps it.
                  allOf: [{$ref: "#/components/schemas/Label"}]
      responses:
        "200": {$ref: "#/components/responses/SkippedIDs"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    get:
      operationId: listMatrices
      tags: [matrices]
      summary: List stored matrices
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/tenant"
      responses:
        "200":
          description: Some of the matrices, the newest first.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Matrix"}}
                  next: {type: string, nullable: true, description: "The `cursor` of the rest, or null."}
                  unavailable: {$ref: "#/components/schemas/Unavailable"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/uploads:
    post:
      operationId: beginUpload
      tags: [matrices]
      summary: Reserve a matrix, to be sent in parts
      description: One that falls `--stall-timeout` behind `--min-upload-rate` is deleted when another request needs its room.
      parameters:
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/near"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/triangle"
      requestBody:
        required: true
        content:
          application/json:
            example: {dtype: float64, shape: [2, 2]}
            schema:
              type: object
              additionalProperties: false
              required: [dtype, shape]
              properties:
                dtype: {$ref: "#/components/schemas/StoredType"}
                shape: {$ref: "#/components/schemas/Shape"}
                order: {type: string, enum: [C, F], default: C}
                triangle: {$ref: "#/components/schemas/Triangle"}
                prefetch: {type: boolean, description: "Copies each part to `device` as it arrives, if one has room."}
                device: {$ref: "#/components/schemas/Device"}
                ttl: {$ref: "#/components/schemas/TTL"}
                soft_ttl: {$ref: "#/components/schemas/Flag"}
                persist: {$ref: "#/components/schemas/Flag"}
                name: {type: string, description: It gets this name when its last part has arrived.}
      responses:
        "201": {$ref: "#/components/responses/Matrix"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/matrices/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: describeMatrix
      tags: [matrices]
      summary: Describe a stored matrix
      description: This does not count as a use.
      parameters:
        - $ref: "#/components/parameters/tenant"
      responses:
        "200": {$ref: "#/components/responses/Matrix"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeTTL
      tags: [matrices]
      summary: Name a matrix, persist it, or change its time to live
      description: Its id stays the same.
      requestBody:
        required: true
        content:
          application/json:
            example: {ttl: 600}
            schema:
              type: object
              additionalProperties: false
              minProperties: 1
              properties:
                ttl: {$ref: "#/components/schemas/TTL"}
                name: {type: string, description: "It takes the place of any name that the matrix has, and `\"\"` removes that."}
                persist: {type: boolean, enum: [true]}
      responses:
        "200": {$ref: "#/components/responses/Matrix"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteMatrix
      tags: [matrices]
      summary: Delete a stored matrix
      parameters:
        - $ref: "#/components/parameters/tenant"
      responses:
        "204": {description: It is gone. Jobs that have been accepted and downloads that have begun still finish.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/matrices/{id}/data:
    parameters:
      - $ref: "#/components/parameters/id"
    put:
      operationId: sendPart
      tags: [matrices]
      summary: Send a part of an upload
      description: |
        Parts may come in any order and in parallel. One counts only if all of it comes, and bytes that have been
        received are never changed, so a repeat is harmless. The matrix is ready when none are missing.
      parameters:
        - name: Content-Range
          in: header
          description: "`bytes FIRST-LAST/TOTAL`, where TOTAL is `upload_bytes`. Without it the body is all of the upload."
          schema: {type: string}
      requestBody:
        description: Raw little-endian elements.
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "200": {$ref: "#/components/responses/Matrix"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    get:
      operationId: download
      tags: [matrices]
      summary: Fetch a stored matrix's values
      parameters:
        - name: format
          in: query
          description: Without it `Accept` decides, and then npy. `raw` is the little-endian elements, in the matrix's `order`.
          schema: {type: string, enum: [npy, npz, json, csv, mtx, raw]}
        - $ref: "#/components/parameters/triangle"
        - name: wait
          in: query
          description: |
            Seconds, 50 at most, to wait for a matrix that is not ready. Each range of a job's pending output is sent as soon
            as it has left the device, but for the reply's last byte. That follows when the job succeeds, and the connection is broken
            if the job fails, is cancelled or runs again.
          schema: {type: number, minimum: 0}
        - name: Range
          in: header
          description: Ranges of bytes, in ascending order, for `npy` and `raw`. `If-Range`, `If-Match` and `If-None-Match` take the reply's `ETag`.
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Data"}
        "206": {$ref: "#/components/responses/Data"}
        "304": {description: "`If-None-Match` names this download's `ETag`."}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/jobs:
    post:
      operationId: submitJob
      tags: [jobs]
      summary: Start a job of one or more steps
      description: |
        The whole plan is checked before it is accepted. Values stay on the device between steps, and only those in
        `outputs` are kept. With `wait`, they are ready before they are `written` to host memory.
        The job goes on if its caller hangs up, unless `cancel_on_disconnect` is set.
      parameters:
        - name: store
          in: query
          description: |
            True by default: the outputs become stored matrices. If false, `wait` is needed, and the first reply that shows
            the job succeeded has their values.
          schema: {$ref: "#/components/schemas/Flag"}
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/soft_ttl"
        - $ref: "#/components/parameters/persist"
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/verify"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/wait"
        - name: cancel_on_disconnect
          in: query
          description: |
            Cancels the job, and deletes its outputs, if the last request that waits for it hangs up, or if none has begun to
            wait within 10 s. A reply that shows the job has ended settles it. False by default.
          schema: {$ref: "#/components/schemas/Flag"}
        - $ref: "#/components/parameters/sep"
        - $ref: "#/components/parameters/decimal"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/index"
        - name: Idempotency-Key
          in: header
          description: While a job's record lasts, a repeat with its key gives that job, or `conflict` if it asks for another.
          schema: {type: string, maxLength: 256}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Plan"}}
          multipart/form-data:
            example:
              plan: |
                {"steps": [{"op": "potrf", "in": {"a": "K"}, "out": {"factor": "L"}},
                           {"op": "potrs", "in": {"factor": "L", "b": "rhs"}, "out": {"x": "alpha"}}],
                 "outputs": ["alpha"]}
              K: "4,2\n2,10\n"
              rhs: "8\n22\n"
            schema:
              type: object
              description: Every other part is an input, as a file in any format or as the id of a stored matrix.
              required: [plan]
              properties:
                plan: {type: string, description: The `Plan` as JSON.}
              additionalProperties: true
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "202": {$ref: "#/components/responses/Job"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    get:
      operationId: listJobs
      tags: [jobs]
      summary: List jobs
      parameters:
        - name: state
          in: query
          description: Only jobs in these states, with commas between, such as `queued,running`.
          schema: {type: string}
        - name: tag
          in: query
          description: Only jobs whose request had this text in the header `Linalgd-Tag`. Any call or plan may have one.
          schema: {$ref: "#/components/schemas/Label"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/tenant"
      responses:
        "200":
          description: Some of the jobs, the newest first.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  next: {type: string, nullable: true, description: "The `cursor` of the rest, or null."}
                  unavailable: {$ref: "#/components/schemas/Unavailable"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: describeJob
      tags: [jobs]
      summary: Describe a job, or wait for it
      description: Its record lasts for `--job-ttl`, while any of its outputs is stored, and for its `ttl` if it did not succeed.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelJob
      tags: [jobs]
      summary: Cancel a job
      description: One that has ended stays as it is.
      parameters:
        - $ref: "#/components/parameters/tenant"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: health
      tags: [operating]
      summary: The server is alive
      responses:
        "200": {$ref: "#/components/responses/Status"}

  /readyz:
    get:
      operationId: readiness
      tags: [operating]
      summary: The server can take jobs
      description: 503 with no healthy device, or once the server has been told to stop.
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "503": {$ref: "#/components/responses/Problem"}

  /loadz:
    get:
      operationId: load
      tags: [replicas]
      summary: How busy this replica is
      description: The other replicas ask twice a second. It needs no token.
      responses:
        "200":
          description: Its state now.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Load"}}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/peer/keys:
    post:
      operationId: findKey
      tags: [replicas]
      summary: Where a job with an idempotency key is
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [key]
              properties:
                key: {type: string, format: byte}
                node: {type: string, description: "To the replica that the key hashes to, where the job will go if it is the first."}
      responses:
        "200":
          description: Whether this replica has the caller's job with that key, and the first `node` that was proposed for it.
          content:
            application/json:
              schema: {type: object, required: [held], properties: {held: {type: boolean}, node: {type: string}}}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /peer/names:
    post:
      operationId: exchangeNames
      tags: [replicas]
      summary: Exchange changes to the names of matrices
      description: Only a replica may call the routes under `/peer/`, and their bodies may change with any release.
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /peer/matrices:
    post:
      operationId: receiveMatrix
      tags: [replicas]
      summary: Take a matrix from a replica that is being removed
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}
    get:
      operationId: listReceived
      tags: [replicas]
      summary: List the matrices that have been taken in that way
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /peer/jobs:
    post:
      operationId: receiveJobs
      tags: [replicas]
      summary: Take the records of that replica's jobs
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /peer/stopping:
    post:
      operationId: notePeerStopping
      tags: [replicas]
      summary: Probe the replica that is about to hand over, to learn that it is stopping
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /peer/leave:
    post:
      operationId: notePeerLeft
      tags: [replicas]
      summary: Note that it has nothing left, and will not be back
      responses:
        "200": {description: It is done.}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/status:
    get:
      operationId: status
      tags: [operating]
      summary: Every replica's devices, and the caller's throughput and errors on each
      responses:
        "200":
          description: What the status page shows.
          content:
            application/json:
              schema:
                type: object
                required: [tenant, nodes]
                properties:
                  tenant: {type: string}
                  admin: {type: boolean, description: "True for a token with `role=admin`, which also gets `tenants`."}
                  tenants:
                    description: What each tenant holds, on all the replicas that answered.
                    type: array
                    items:
                      type: object
                      required: [name, matrices, bytes, idle_bytes, jobs]
                      properties:
                        name: {type: string}
                        matrices: {type: integer}
                        bytes: {type: integer, format: int64, description: "Of its matrices, on disk too."}
                        idle_bytes: {type: integer, format: int64, description: Of those that have not been used for ten minutes.}
                        jobs: {type: integer, description: Those that have not ended.}
                  nodes: {type: array, items: {$ref: "#/components/schemas/Replica"}}
                  unavailable: {$ref: "#/components/schemas/Unavailable"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/info:
    get:
      operationId: info
      tags: [operating]
      summary: Version, operations and limits
      responses:
        "200":
          description: What this server offers.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Info"}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /v1/devices:
    get:
      operationId: devices
      tags: [operating]
      summary: This replica's devices and their workers
      responses:
        "200":
          description: Each device as it is now.
          content:
            application/json:
              schema:
                type: object
                required: [devices]
                properties:
                  devices: {type: array, items: {$ref: "#/components/schemas/DeviceState"}}
        "4XX": {$ref: "#/components/responses/Problem"}
        "5XX": {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: metrics
      tags: [operating]
      summary: Prometheus metrics
      description: >-
        On a server with tokens, a request without one gets the server's totals, and a token with `role=admin` also gets the
        tenants' series and the exemplars. Any other tenant's token gets 403, and a wrong one 401.
      responses:
        "200":
          description: The text exposition format, or OpenMetrics, with exemplars, if `Accept` asks for it.
          content:
            text/plain: {schema: {type: string}}
            application/openmetrics-text: {}
            application/vnd.google.protobuf: {}
        "4XX": {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      operationId: description
      tags: [operating]
      summary: This description
      responses:
        "200":
          description: OpenAPI, as YAML.
          content:
            application/yaml: {schema: {type: string}}
        "4XX": {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: statusPage
      tags: [pages]
      summary: The status page
      responses: &page
        "200":
          description: A page that loads nothing from any other server.
          content:
            text/html: {schema: {type: string}}
        "304": {description: The browser has it already.}
        "4XX": {$ref: "#/components/responses/Problem"}

  /docs:
    get:
      operationId: docsPage
      tags: [pages]
      summary: This description, as a page that can try each request
      responses: *page

  /assets/{name}:
    get:
      operationId: asset
      tags: [pages]
      summary: A script, style sheet or image of the pages
      parameters:
        - {name: name, in: path, required: true, description: These may change in any release., schema: {type: string, example: icon.svg}}
      responses:
        "200": {description: The file.}
        "304": {description: The browser has it already.}
        "4XX": {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    on_error:
      name: on_error
      in: query
      description: With `continue`, a matrix whose values are refused gives NaN, and does not fail the job.
      schema: {$ref: "#/components/schemas/OnError"}
    verify:
      name: verify
      in: query
      description: In linear algebra, checks the result against the operands, and reports `residual`. True by default. A plan's step may give its own.
      schema: {$ref: "#/components/schemas/Flag"}
    persist:
      name: persist
      in: query
      description: Has what is stored on disk before the reply, to outlive restarts and never expire. It needs `--data-dir`, and excludes `ttl` and `soft_ttl`.
      schema: {$ref: "#/components/schemas/Flag"}
    name:
      name: name
      in: query
      description: |
        A name for what is stored, which then works in place of its id. For several outputs, give one for each, with commas between.
        A name has up to 128 letters, digits and `._-`, starts with a letter, and is neither an id nor a number. A matrix that had it is
        replaced. Unless `ttl` or `soft_ttl` is given, a named matrix lasts until it is deleted or replaced, and is persisted if the
        one that it replaces was.
      schema: {type: string}
    tenant:
      name: tenant
      in: query
      description: Whose matrices or jobs these are. Only a token with `role=admin` may name another tenant, or in a list `*` for all.
      schema: {type: string}
    outputs:
      name: outputs
      in: query
      description: The outputs to give, with commas between.
      schema: {type: string}
    store:
      name: store
      in: query
      description: Keeps the outputs on the server. The reply is then the job as JSON, with their descriptions. False by default.
      schema: {$ref: "#/components/schemas/Flag"}
    ttl:
      name: ttl
      in: query
      description: The seconds for which what is stored lasts after its last use. 3600 by default.
      schema: {$ref: "#/components/schemas/TTL"}
    soft_ttl:
      name: soft_ttl
      in: query
      description: Keeps what is stored past its `ttl`, until its room is needed. False by default.
      schema: {$ref: "#/components/schemas/Flag"}
    triangle:
      name: triangle
      in: query
      description: Only this triangle of a square matrix travels. A download needs `format=raw`.
      schema: {$ref: "#/components/schemas/Triangle"}
    wait:
      name: wait
      in: query
      description: Seconds to wait for the job to end, however it ends. More than 50 counts as 50.
      schema: {type: number, minimum: 0}
    near:
      name: near
      in: query
      description: The id of a matrix or a job, or a name. The new matrix goes to the replica that holds it.
      schema: {type: string}
    id: {name: id, in: path, required: true, description: "An id, or the name of a matrix.", schema: {type: string}}
    limit: {name: limit, in: query, description: More than 1000 counts as 1000., schema: {type: integer, minimum: 1, default: 100}}
    cursor: {name: cursor, in: query, description: The `next` of an earlier reply., schema: {type: string}}
    device:
      name: device
      in: query
      description: Where the job may run.
      schema: {$ref: "#/components/schemas/Device"}
    timeout:
      name: timeout
      in: query
      description: The job's time limit.
      schema: {$ref: "#/components/schemas/Timeout"}
    format:
      name: format
      in: query
      description: The reply's format.
      schema: {$ref: "#/components/schemas/Format"}
    sep:
      name: sep
      in: query
      description: "What separates the cells of a CSV file: `comma`, `semicolon`, `tab`, `space` (any run of blanks), `bar`, or the mark itself."
      schema: {type: string}
    decimal:
      name: decimal
      in: query
      description: The decimal mark of a CSV file, `point` or `comma`. The other may group thousands.
      schema: {type: string}
    header:
      name: header
      in: query
      description: Whether a CSV file's first row names the columns, even if it is numbers.
      schema: {$ref: "#/components/schemas/Flag"}
    index:
      name: index
      in: query
      description: Whether a CSV file's first column names the rows, even if it is numbers.
      schema: {$ref: "#/components/schemas/Flag"}

  responses:
    SkippedIDs:
      description: The ids to which nothing was done.
      content:
        application/json:
          schema:
            type: object
            required: [not_found, unavailable]
            properties:
              not_found: {type: array, items: {type: string}, description: Those that name nothing of the caller's.}
              unavailable: {type: array, items: {type: string}, description: Those whose replica did not answer. Try them again later.}
    Result:
      description: The job succeeded. Outputs are in C order.
      headers:
        Linalgd-Job:
          description: In a reply that is not JSON, the `Job` as ASCII JSON, under 2 KiB.
          schema: {type: string, maxLength: 2047}
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Job"
              - {type: object, required: [outputs]}
        application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
        application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
        text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
        text/csv: {schema: {$ref: "#/components/schemas/File"}}
    Job:
      description: The job as it is now. A POST answers 200 only if it has waited and the job has ended.
      headers:
        Location: {description: "From a POST, the job's path.", schema: {type: string}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Job"}}
    Matrix:
      description: The matrix's description.
      headers:
        Location: {description: "From a POST, the matrix's path.", schema: {type: string}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Matrix"}}
    Data:
      description: The values, or with 206 the range that `Content-Range` names, or a part for each of several ranges.
      content:
        multipart/byteranges: {schema: {type: string, format: binary}}
        application/json: {schema: {$ref: "#/components/schemas/TypedArray"}}
        application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
        application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
        text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
        text/csv: {schema: {$ref: "#/components/schemas/File"}}
        application/octet-stream: {schema: {type: string, format: binary}}
    Problem:
      description: The request failed.
      headers:
        Retry-After:
          description: With 429 and 503, the seconds to wait.
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Status:
      description: Yes, it is so.
      content:
        application/json:
          schema: {type: object, required: [status], properties: {status: {type: string}}}

  schemas:
    File:
      description: An npy, npz, JSON, CSV or Matrix Market file, which may be gzipped. An operand in a form may also be the id of a stored matrix.
      type: string
      format: binary
    FormParameter:
      description: A parameter, written as in the query.
      type: string
    Number:
      description: A request may also leave the quotes off these words. Only a request has `-NaN`, whose sign bit is set.
      oneOf:
        - type: number
        - {type: string, enum: [NaN, Infinity, -Infinity, -NaN]}
    Complex:
      type: object
      additionalProperties: false
      properties:
        real: {$ref: "#/components/schemas/Number"}
        imag: {$ref: "#/components/schemas/Number"}
    Values:
      description: A number, a vector, a matrix as a list of rows, or lists of those, up to 32 deep. True and false are read as 1 and 0.
      anyOf:
        - $ref: "#/components/schemas/Number"
        - type: boolean
        - {type: array, items: {$ref: "#/components/schemas/Values"}}
    TypedArray:
      type: object
      additionalProperties: false
      required: [data]
      properties:
        dtype:
          description: The array keeps it, except that float16 becomes float32. Linear algebra on bool and integers, other than `matmul`, computes in float64.
          type: string
          enum: [float32, float64, complex64, complex128, float16, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64]
        shape:
          description: With flat `data`, the shape to give it, by rows.
          type: array
          items: {type: integer, format: int64, minimum: 0}
        data: {$ref: "#/components/schemas/Values"}
        imag: {$ref: "#/components/schemas/Values"}
    Operand:
      description: Bare values are float64, or bool if every one is true or false.
      anyOf:
        - $ref: "#/components/schemas/Values"
        - $ref: "#/components/schemas/TypedArray"
        - {type: object, additionalProperties: false, required: [id], properties: {id: {$ref: "#/components/schemas/MatrixID"}}}
      example: [[4, 2], [2, 10]]

    OperandOrScalar:
      description: |
        A bare number or boolean is not an array. It adapts to the other operands' dtypes, as a Python scalar does in NumPy 2.
        For a parameter such as `alpha` or `shift`, an array must have one element, and counts as such a number.
      anyOf:
        - $ref: "#/components/schemas/Operand"
        - $ref: "#/components/schemas/Scalar"

    MatrixID: {type: string, pattern: "^[A-Za-z]", description: "The id of a stored matrix. In a request, its name will do."}
    Label: {type: string, pattern: "^[A-Za-z0-9._-]{1,64}$"}
    StoredType: {type: string, enum: [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64, complex64, complex128]}
    Shape: {type: array, maxItems: 32, items: {type: integer, format: int64, minimum: 0}}
    Triangle:
      description: Of a square matrix, only this triangle travels, line after line in the matrix's `order`. Downloads need `format=raw`.
      type: string
      enum: [lower, upper]
    TTL:
      description: The seconds for which a stored matrix lasts after its last use. 3600 by default.
      type: number
      minimum: 0
      exclusiveMinimum: true
    Matrix:
      description: Only an output that its plan named in `fetch` has `data`, and `imag` if it is complex. They are `[]` if it is empty.
      type: object
      required: [id, state, dtype, shape, order, bytes, expires_at, written, devices]
      properties:
        id: {$ref: "#/components/schemas/MatrixID"}
        name: {type: string}
        tenant: {type: string, description: "Its owner, if the request has `tenant`."}
        state: {type: string, enum: [uploading, computing, ready], description: "`computing` is the output of a job that has not ended."}
        dtype: {$ref: "#/components/schemas/StoredType"}
        shape: {$ref: "#/components/schemas/Shape"}
        order: {type: string, enum: [C, F]}
        triangle: {type: string, enum: [lower, upper], description: "If present, the rest is zero, and takes no host memory."}
        bytes: {type: integer, format: int64, description: The size of the whole array.}
        expires_at: {type: string, format: date-time, nullable: true, description: "Null if it is persisted, or kept by its name. With `soft_ttl` it may be in the past."}
        used_at: {type: string, format: date-time, description: "When it was last stored, read or downloaded."}
        persisted: {type: boolean, description: Whether it would outlast a crash.}
        written: {type: boolean, description: "Whether all of it is in host memory or on disk. A new result may be ready while it is only on a device."}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}, description: "In the reply that stores it, how its file was read."}
        devices: {type: array, items: {type: string}, description: Those that have a copy now.}
        node: {$ref: "#/components/schemas/Node"}
        upload_bytes: {type: integer, format: int64, description: "For an upload, the TOTAL of its `Content-Range`."}
        missing:
          description: For an upload, the first and last byte of each range that has yet to come.
          type: array
          items: {type: array, minItems: 2, maxItems: 2, items: {type: integer, format: int64}}
        data: {$ref: "#/components/schemas/Values"}
        imag: {$ref: "#/components/schemas/Values"}
    Plan:
      description: A name is 1 to 64 bytes, and is assigned once. There may be 1024 each of inputs, steps and outputs.
      type: object
      additionalProperties: false
      required: [steps]
      properties:
        inputs: {type: object, additionalProperties: {$ref: "#/components/schemas/Operand"}}
        steps:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [op]
            properties:
              op: {type: string}
              in: {type: object, additionalProperties: {type: string}, description: "The name of the value for each operand, and for a parameter such as `shift` that is an array of one element."}
              out: {type: object, additionalProperties: {type: string}, description: A name for each output that is wanted.}
              params: {type: object, description: "The operation's own parameters, `on_error`, `verify`, and the numbers that an expression names. A plan's may take 4 MiB in all."}
        outputs: {$ref: "#/components/schemas/Names"}
        fetch:
          description: |
            Outputs whose values are in every reply that shows the job has succeeded, for as long as they are stored. They may take
            256 KiB in all.
          type: array
          items: {type: string}
        free:
          description: |
            Matrices to delete, on any replicas, before the job is admitted. That is done even if the plan is refused, provided that it
            has been read as far as this list. An unknown id is ignored, and that of an input is an error. `Idempotency-Key` ignores the list.
          type: array
          maxItems: 100000
          items: {type: string}
        donate:
          description: Stored inputs that will soon be freed, so the job may overwrite the device's copy. They stay valid until deleted.
          type: array
          items: {type: string}
      example:
        inputs: {K: [[4, 2], [2, 10]], rhs: [8, 22]}
        steps:
          - {op: potrf, in: {a: K}, out: {factor: L}}
          - {op: potrs, in: {factor: L, b: rhs}, out: {x: alpha}}
        outputs: [alpha]

    ScalarText:
      description: A real or complex number, such as 0.5 or 1-2j, or the id or name of a stored matrix that has one element.
      type: string
    Scalar:
      anyOf:
        - type: number
        - $ref: "#/components/schemas/Complex"
        - $ref: "#/components/schemas/ScalarText"
    Flag: {type: boolean}
    OnError:
      description: |
        With `continue`, a member of a batch (or the one matrix) whose values are refused does not fail the job. Its outputs
        are NaN, its pivots 0, and its `info` LAPACK's or else -1. The default is `fail`.
      type: string
      enum: [fail, continue]
    List:
      description: A list, or text with commas between its items.
      anyOf:
        - type: string
        - type: integer
        - $ref: "#/components/schemas/Names"
        - {type: array, items: {type: integer}}
    Device:
      description: A kind or a name. `auto`, the default, is a GPU wherever the server has one.
      type: string
      pattern: "^(auto|(cpu|gpu)[0-9]*)$"
    Timeout:
      description: Seconds from when the request has been read until the result is ready. None by default.
      type: number
      minimum: 0
      exclusiveMinimum: true
    Format:
      description: |
        Without it `Accept` decides. Failing that the reply is npy (npz for several outputs) if an operand was npy, npz
        or stored, and JSON otherwise. npy, csv and mtx cannot hold several outputs, nor csv and mtx a batch.
      type: string
      enum: [npy, npz, json, csv, mtx]

    Job:
      type: object
      required: [id, state, created_at, attempts, timing, steps, warnings]
      properties:
        id: {type: string}
        state: {type: string, enum: [queued, running, succeeded, failed, cancelled]}
        created_at: {type: string, format: date-time}
        tag: {type: string, description: The request's header `Linalgd-Tag`.}
        tenant: {type: string, description: "Its owner, if the request has `tenant`."}
        progress:
          description: Present while it is on a stream.
          type: object
          required: [step, steps, op, fraction, started_at]
          properties:
            step: {type: integer, description: The one that is running.}
            steps: {type: integer}
            op: {type: string, description: That step's operation.}
            fraction: {type: number, minimum: 0, maximum: 1, description: "The share of the work that is done. Within a step it is estimated from the time."}
            started_at: {type: string, format: date-time}
        node: {$ref: "#/components/schemas/Node"}
        device: {type: string, description: "With `stream`, present once the job has started."}
        devices: {type: array, items: {type: string}, description: "All that had a share, if a product was spread over idle devices. `device` is one of them."}
        stream: {type: integer}
        attempts: {type: integer, description: "How often it has been started. It runs again after its worker ends, a failed check or lack of device memory."}
        timing:
          type: object
          required: [queue_ms, to_device_ms, compute_ms, to_host_ms]
          properties:
            queue_ms: {type: number}
            to_device_ms: {type: number}
            compute_ms: {type: number, description: "All of the time on the device but the copies: layout, scans and checks included. For a streamed product, the other two are only its waits for copies."}
            to_host_ms: {type: number}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}, description: "Once the job has ended, the steps that went well."}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        ops: {type: array, items: {type: string}, description: "Unless the job has succeeded, the operations of its steps, each once."}
        truncated: {type: boolean, description: "True in a header whose warnings had to be cut, and in an old record that has been shortened."}
        error: {$ref: "#/components/schemas/Problem"}
        pending_outputs:
          description: Until a job that stores its outputs has ended, what they will be. They vanish unless it succeeds.
          type: object
          additionalProperties: {$ref: "#/components/schemas/Matrix"}
        outputs:
          description: The values of the outputs, or their descriptions if they are stored.
          type: object
          additionalProperties:
            oneOf:
              - $ref: "#/components/schemas/Matrix"
              - allOf:
                  - $ref: "#/components/schemas/TypedArray"
                  - {type: object, required: [dtype, shape]}
    Step:
      description: Operations that factor one matrix, not a batch, report `info`, and for a square matrix `logdet`, which is log|det|, and `sign`.
      type: object
      required: [op, compute_ms, gflops]
      properties:
        op: {type: string}
        compute_ms: {type: number}
        method:
          type: string
          enum: [native, ozaki]
          description: For an operation that has the parameter `method`. It is `ozaki` if any of the step's products was computed in integers.
        tiles:
          type: object
          description: |
            Set if the step was streamed. A product has m×k tiles of op(a) and k×n tiles of op(b). A factorization or a solve has m×k tiles
            of the factors, and holds n columns at a time.
          required: [m, n, k, to_device_bytes]
          properties:
            m: {type: integer}
            n: {type: integer}
            k: {type: integer}
            to_device_bytes: {type: integer, format: int64, description: Counts a tile each time that it was copied.}
        fallbacks:
          type: array
          description: The methods that the step fell back from, each for `count` matrices.
          items:
            type: object
            required: [method, reason, count]
            properties:
              method: {type: string}
              reason: {type: string, enum: [unsuited, not_converged, failed_check]}
              count: {type: integer}
              detail: {type: string}
        gflops: {type: number}
        info: {type: integer, description: "0, or the place of LU's first zero pivot, from 1."}
        logdet: {$ref: "#/components/schemas/Number"}
        sign:
          description: det/|det|, or 0. It is complex when the dtype is.
          oneOf:
            - $ref: "#/components/schemas/Number"
            - $ref: "#/components/schemas/Complex"
        rcond: {type: number, description: An estimate of the reciprocal condition number in the 1-norm.}
        iterations: {type: integer, description: The number of corrections made to a refined solution. For a batch it is the most of any member.}
        residual:
          description: |
            The scaled residual of the result's check, in units of eps; for a batch, the largest. It is absent with `verify=false`,
            and where the warning `not_verified` covers the whole step.
          type: number
    Warning:
      type: object
      required: [code, step, detail]
      properties:
        code: {type: string, enum: [singular, ill_conditioned, overflow, members_failed, unstable, not_verified, not_refined, skipped]}
        step: {type: integer}
        detail: {type: string}
        operand: {type: string, description: "For `skipped`, the operand whose file it is about, if that has a name."}
        batch_index: {type: integer, description: "In a batch, the first member that it is about."}
        count: {type: integer, description: "In a batch, how many members it is about."}

    Problem:
      description: An RFC 9457 problem. The optional fields are there where they apply.
      type: object
      required: [status, code, title, detail, retryable]
      properties:
        status: {type: integer}
        code:
          type: string
          enum: [bad_format, bad_request, not_found, method_not_allowed, not_acceptable, stalled, too_large, shape_mismatch, non_finite,
                 not_symmetric, not_positive_definite, singular, not_converged, bad_pivots, index_out_of_range, cancelled,
                 device_error, internal, not_installed, busy,
                 no_device, draining, timeout, not_ready, conflict, gone, precondition_failed, bad_range, unauthorized, forbidden, quota_exceeded,
                 verification_failed, damaged, disk_error, disk_full, unavailable]
        title: {type: string}
        detail: {type: string}
        hint: {type: string}
        retryable: {type: boolean, description: Whether the same request may succeed later.}
        job: {type: string}
        step: {type: integer}
        op: {type: string}
        operand: {type: string}
        batch_index: {type: integer, description: The lowest member of a batch that is at fault.}
        info: {type: integer, description: "LAPACK's, from 1."}
        row: {type: integer}
        column: {type: integer, description: "From 0. In a bad expression, it is the place in the text."}
        line: {type: integer, description: "The line of a text file, from 1."}
        needed_bytes: {type: integer, format: int64, description: The least device memory that a job which is too large for it would run in.}
        node: {$ref: "#/components/schemas/Node"}
        device: {type: string}
        stream: {type: integer}
        cuda:
          type: object
          required: [library, call, status, status_code]
          properties:
            library: {type: string, example: cusolver}
            call: {type: string, example: cusolverDnXpotrf}
            status: {type: string, example: CUSOLVER_STATUS_INTERNAL_ERROR}
            status_code: {type: integer}
            cause: {type: string, description: The driver's own error., example: CUDA_ERROR_ILLEGAL_ADDRESS}
            args: {type: object, additionalProperties: true}

    Node: {type: string, description: "The replica's name, if it has one."}
    Unavailable: {type: array, items: {type: string}, description: "The replicas that did not answer, and whose part is missing."}
    Load:
      type: object
      required: [state, kind, room]
      properties:
        node: {$ref: "#/components/schemas/Node"}
        state: {type: string, enum: [ready, stopping, no_device]}
        kind: {type: string, enum: [gpu, cpu], description: What `device=auto` means there.}
        room: {type: integer, description: How many more jobs it could start at once.}
        boot: {type: string, description: The part of its ids that changes at each start.}
        key_hash: {type: string, description: "The SHA-256 of the key that it sends to its peers' routes under `/peer/`, which take no other caller."}
        names_cursor: {type: string, description: Changes when its table of names does.}
        has_received: {type: boolean, description: Whether it holds ids that another replica handed over.}
        received_total: {type: integer, description: How many matrices it has been handed since it started.}
    Replica:
      allOf:
        - $ref: "#/components/schemas/Load"
        - type: object
          required: [version, devices, seconds, errors]
          properties:
            version: {type: string}
            devices: {type: array, items: {$ref: "#/components/schemas/DeviceState"}}
            seconds:
              description: The caller's jobs that ended in each of the last 60 seconds, the oldest first.
              type: array
              items:
                type: object
                required: [succeeded, failed, flops]
                properties: {succeeded: {type: integer}, failed: {type: integer}, flops: {type: number}}
            errors:
              description: The caller's last 20 jobs that failed, the newest first.
              type: array
              items:
                type: object
                required: [at, problem]
                properties:
                  at: {type: string, format: date-time}
                  problem: {$ref: "#/components/schemas/Problem"}
    Names: {type: array, items: {type: string}}
    Info:
      type: object
      required: [version, ops, signatures, dtypes, formats, limits]
      properties:
        version: {type: string}
        ops: {$ref: "#/components/schemas/Names"}
        signatures:
          type: object
          additionalProperties:
            type: object
            required: [summary, shapes, dtype_rule, operands, optional_operands, parameters, parameter_types, outputs, optional_outputs]
            properties:
              summary: {type: string}
              shapes:
                description: The trailing axes of each operand and default output, as NumPy's generalized ufuncs write them. Empty if it works on whole arrays.
                type: string
              shapes_when:
                description: The shapes that apply instead under a condition, such as `diagonal=true`.
                type: object
                additionalProperties: {type: string}
              dtype_rule: {type: string, description: "`float` is NumPy's promotion, with bool and the integers taken as float64. `numpy` is NumPy's own for that operation."}
              operands: {$ref: "#/components/schemas/Names"}
              optional_operands: {$ref: "#/components/schemas/Names"}
              named_operands: {type: boolean, description: Whether it takes operands under names of the caller's choice.}
              named_scalars: {type: boolean, description: Whether such a name may stand for a number.}
              parameters: {$ref: "#/components/schemas/Names"}
              parameter_types:
                description: The parameters that a step of a plan may have.
                type: object
                additionalProperties:
                  type: object
                  required: [type]
                  properties:
                    type: {type: string, enum: [boolean, integer, number, complex, string, dtype, list]}
                    default: {}
                    required: {type: boolean}
                    choices: {$ref: "#/components/schemas/Names"}
              outputs: {$ref: "#/components/schemas/Names"}
              optional_outputs: {$ref: "#/components/schemas/Names"}
        functions: {type: array, items: {type: string}, description: Those that an expression may call.}
        dtypes: {$ref: "#/components/schemas/Names"}
        stored_dtypes: {$ref: "#/components/schemas/Names"}
        formats: {$ref: "#/components/schemas/Names"}
        limits:
          type: object
          required: [host_memory_bytes, device_memory_bytes]
          properties:
            host_memory_bytes: {type: integer, format: int64}
            device_memory_bytes: {type: integer, format: int64, description: That of the largest device.}
            stored_bytes: {type: integer, format: int64}
            stored_matrices: {type: integer}
            steps: {type: integer}
            jobs: {type: integer}
            connections: {type: integer}
            body_bytes: {type: integer, format: int64}
            decompressed_bytes: {type: integer, format: int64}
            header_bytes: {type: integer}
            parts: {type: integer}
            names: {type: integer, description: "The operands, or the parameters and named numbers, of one call or step."}
            expression_bytes: {type: integer}
            expression_calls: {type: integer, description: "Operators and functions, as they are written."}
            expression_depth: {type: integer}
            expression_operands: {type: integer, description: "Arrays, and axes that `index` is called with."}
            fetch_bytes: {type: integer, description: The elements of all the outputs in a plan's `fetch`.}
            ids: {type: integer, description: The ids that one request may renew or delete.}
            axes: {type: integer}
            json_depth: {type: integer}
            upload_bytes_per_second: {type: integer, format: int64, description: The slowest that an upload may be.}
        persistence: {type: boolean, description: Whether the server has a `--data-dir`.}
        tenant:
          description: The caller.
          type: object
          properties:
            name: {type: string}
            bytes: {$ref: "#/components/schemas/Share"}
            jobs: {$ref: "#/components/schemas/Share"}
            matrices: {$ref: "#/components/schemas/Share"}
    Share:
      type: object
      required: [used]
      properties:
        used: {type: integer, format: int64}
        quota: {type: integer, format: int64, description: Absent if there is none.}
    DeviceState:
      type: object
      required: [name, kind, state, pid, restarts, model, streams, busy_streams, queued, memory_limit_bytes, memory_used_bytes]
      properties:
        name: {type: string}
        kind: {type: string, enum: [gpu, cpu]}
        state:
          description: Only a `healthy` device starts jobs. Where there is none they wait, unless all are `down`.
          type: string
          enum: [starting, healthy, unresponsive, set_aside, down]
        pid: {type: integer, description: "The worker's, or 0 while there is none."}
        restarts: {type: integer}
        model: {type: string}
        uuid: {type: string}
        libraries: {type: object, additionalProperties: {type: string}}
        streams: {type: integer}
        busy_streams: {type: integer}
        queued: {type: integer}
        memory_limit_bytes: {type: integer, format: int64}
        memory_used_bytes: {type: integer, format: int64}
        memory_cached_bytes: {type: integer, format: int64, description: Copies of stored matrices.}
        evictions: {type: integer, description: Copies that have been dropped to make room.}
        last_error:
          type: string
          description: Why its worker last ended or failed to start, even if it is healthy now. A failed call's arguments are left to the log.
        card:
          description: What NVML says of the whole GPU, whoever is using it. A figure that the card does not give is absent.
          type: object
          properties:
            utilization: {type: number, description: The fraction of the last moment in which a kernel ran.}
            memory_used_bytes: {type: number}
            memory_total_bytes: {type: number}
            temperature_celsius: {type: number}
            slowdown_temperature_celsius: {type: number}
            power_watts: {type: number}
            power_limit_watts: {type: number}
            ecc_corrected: {type: number, description: Since the driver was loaded.}
            ecc_uncorrected: {type: number}
            reports_xids: {type: boolean}
            xids: {type: object, additionalProperties: {type: integer}, description: The events of each number since the server started.}
