openapi: 3.0.3
info:
  title: linalgd
  version: 0.1.0
  description: |
    Dense linear algebra on a machine's GPUs. `POST /v1/{op}` runs one job and answers with its result; a client that
    hangs up cancels it.

    Operands are npy, npz, JSON or Matrix Market, as the body or as the parts of a form. The format is recognised from
    the content, whatever the label. A bare array is the first operand. Parameters go in the query, or beside the
    operands in JSON or a form. Indices count from 0, except `info` and `line`.

    Later releases may add routes, fields and codes, and clients must tolerate that.
  license: {name: Apache-2.0}
servers:
  - url: /
tags:
  - name: operations
  - name: operating

paths:
  /v1/gemm:
    post:
      operationId: gemm
      tags: [operations]
      summary: Multiply matrices
      description: |
        Gives `c` = alpha·op(a)·op(b) + beta·c, shaped as `numpy.matmul` shapes it. NaN spreads, what a zero scalar
        multiplies is never read, and an inner dimension of 0 gives beta·c.
      parameters:
        - $ref: "#/components/parameters/alpha"
        - $ref: "#/components/parameters/beta"
        - $ref: "#/components/parameters/transa"
        - $ref: "#/components/parameters/transb"
        - $ref: "#/components/parameters/diagonal"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [a, b]
              properties:
                a: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                c: {$ref: "#/components/schemas/Operand"}
                alpha: {$ref: "#/components/schemas/Scalar"}
                beta: {$ref: "#/components/schemas/Scalar"}
                transa: {$ref: "#/components/schemas/Trans"}
                transb: {$ref: "#/components/schemas/Trans"}
                diagonal: {$ref: "#/components/schemas/Flag"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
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
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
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
      summary: Add, scale or transpose
      description: |
        Gives `c` = alpha·op(a) + beta·op(b). NaN spreads, and what a zero scalar multiplies is never read.
      parameters:
        - $ref: "#/components/parameters/alpha"
        - $ref: "#/components/parameters/beta"
        - $ref: "#/components/parameters/transa"
        - $ref: "#/components/parameters/transb"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  required: [a]
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    b: {$ref: "#/components/schemas/Operand"}
                    alpha: {$ref: "#/components/schemas/Scalar"}
                    beta: {$ref: "#/components/schemas/Scalar"}
                    transa: {$ref: "#/components/schemas/Trans"}
                    transb: {$ref: "#/components/schemas/Trans"}
                    device: {$ref: "#/components/schemas/Device"}
                    timeout: {$ref: "#/components/schemas/Timeout"}
                    format: {$ref: "#/components/schemas/Format"}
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
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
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
      summary: Cholesky factorization
      description: |
        Gives `factor`, with its other triangle zero. Without `uplo`, `a` must be Hermitian to within sqrt(eps) of its
        largest entry, and the factor is lower.
      parameters:
        - $ref: "#/components/parameters/uplo"
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  required: [a]
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    uplo: {$ref: "#/components/schemas/Uplo"}
                    shift: {$ref: "#/components/schemas/Scalar"}
                    device: {$ref: "#/components/schemas/Device"}
                    timeout: {$ref: "#/components/schemas/Timeout"}
                    format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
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
      summary: Solve with a Cholesky factor
      description: |
        Gives `x`. Without `uplo`, the factor's triangle is the one that is not zero.
      parameters:
        - $ref: "#/components/parameters/uplo"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [factor, b]
              properties:
                factor: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                uplo: {$ref: "#/components/schemas/Uplo"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                factor: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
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
      summary: Solve a positive definite system
      description: |
        Gives `x`. `a` is read as `potrf` reads it.
      parameters:
        - $ref: "#/components/parameters/uplo"
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/check_condition"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [a, b]
              properties:
                a: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                uplo: {$ref: "#/components/schemas/Uplo"}
                shift: {$ref: "#/components/schemas/Scalar"}
                check_condition: {$ref: "#/components/schemas/Flag"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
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
      summary: LU factorization with partial pivoting
      description: |
        Gives `lu` and `piv` for a matrix of any shape, as `scipy.linalg.lu_factor` does. A singular matrix succeeds,
        with `info` and the warning `singular`.
      parameters:
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  required: [a]
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    shift: {$ref: "#/components/schemas/Scalar"}
                    device: {$ref: "#/components/schemas/Device"}
                    timeout: {$ref: "#/components/schemas/Timeout"}
                    format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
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
      summary: Solve with LU factors
      description: |
        Gives the `x` of op(a)·x = b, from the outputs of `getrf`.
      parameters:
        - $ref: "#/components/parameters/trans"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [lu, piv, b]
              properties:
                lu: {$ref: "#/components/schemas/Operand"}
                piv: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                trans: {$ref: "#/components/schemas/Trans"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                lu: {$ref: "#/components/schemas/File"}
                piv: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                trans: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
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
      summary: Solve a general system
      description: |
        Gives `x`.
      parameters:
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/check_condition"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [a, b]
              properties:
                a: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                shift: {$ref: "#/components/schemas/Scalar"}
                check_condition: {$ref: "#/components/schemas/Flag"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                shift: {$ref: "#/components/schemas/FormParameter"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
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
      summary: Invert a matrix
      description: |
        Gives `inverse`.
      parameters:
        - $ref: "#/components/parameters/check_condition"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Operand"
                - type: object
                  additionalProperties: false
                  required: [a]
                  properties:
                    a: {$ref: "#/components/schemas/Operand"}
                    check_condition: {$ref: "#/components/schemas/Flag"}
                    device: {$ref: "#/components/schemas/Device"}
                    timeout: {$ref: "#/components/schemas/Timeout"}
                    format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                check_condition: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
          application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
          text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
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
      summary: Solve a triangular system
      description: |
        Gives the `x` of op(a)·x = b. Without `uplo`, the triangle is the one that is not zero.
      parameters:
        - $ref: "#/components/parameters/uplo"
        - $ref: "#/components/parameters/trans"
        - $ref: "#/components/parameters/unit_diagonal"
        - $ref: "#/components/parameters/device"
        - $ref: "#/components/parameters/timeout"
        - $ref: "#/components/parameters/format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [a, b]
              properties:
                a: {$ref: "#/components/schemas/Operand"}
                b: {$ref: "#/components/schemas/Operand"}
                uplo: {$ref: "#/components/schemas/Uplo"}
                trans: {$ref: "#/components/schemas/Trans"}
                unit_diagonal: {$ref: "#/components/schemas/Flag"}
                device: {$ref: "#/components/schemas/Device"}
                timeout: {$ref: "#/components/schemas/Timeout"}
                format: {$ref: "#/components/schemas/Format"}
          multipart/form-data:
            schema:
              type: object
              properties:
                a: {$ref: "#/components/schemas/File"}
                b: {$ref: "#/components/schemas/File"}
                uplo: {$ref: "#/components/schemas/FormParameter"}
                trans: {$ref: "#/components/schemas/FormParameter"}
                unit_diagonal: {$ref: "#/components/schemas/FormParameter"}
                device: {$ref: "#/components/schemas/FormParameter"}
                timeout: {$ref: "#/components/schemas/FormParameter"}
                format: {$ref: "#/components/schemas/FormParameter"}
          application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
          application/octet-stream: {schema: {$ref: "#/components/schemas/File"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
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
      description: 503 with no healthy device, or while draining.
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "503": {$ref: "#/components/responses/Problem"}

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

  /v1/devices:
    get:
      operationId: devices
      tags: [operating]
      summary: The devices and their workers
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

  /metrics:
    get:
      operationId: metrics
      tags: [operating]
      summary: Prometheus metrics
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain: {schema: {type: string}}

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

components:
  parameters:
    alpha:
      name: alpha
      in: query
      description: Scales op(a), or the product. 1 by default.
      schema: {$ref: "#/components/schemas/ScalarText"}
    beta:
      name: beta
      in: query
      description: Scales `c` in gemm, and op(b) in add. 1 by default, where that operand is given.
      schema: {$ref: "#/components/schemas/ScalarText"}
    shift:
      name: shift
      in: query
      description: Works on a + shift·I. 0 by default; finite, and real for potrf and posv.
      schema: {$ref: "#/components/schemas/ScalarText"}
    transa:
      name: transa
      in: query
      description: op(a).
      schema: {$ref: "#/components/schemas/Trans"}
    transb:
      name: transb
      in: query
      description: op(b).
      schema: {$ref: "#/components/schemas/Trans"}
    trans:
      name: trans
      in: query
      description: op(a).
      schema: {$ref: "#/components/schemas/Trans"}
    uplo:
      name: uplo
      in: query
      description: The only triangle to read.
      schema: {$ref: "#/components/schemas/Uplo"}
    diagonal:
      name: diagonal
      in: query
      description: Gives only the product's diagonal, as a vector. False by default.
      schema: {$ref: "#/components/schemas/Flag"}
    unit_diagonal:
      name: unit_diagonal
      in: query
      description: Takes the diagonal as ones, without reading it. False by default.
      schema: {$ref: "#/components/schemas/Flag"}
    check_condition:
      name: check_condition
      in: query
      description: Reports `rcond`, and warns `ill_conditioned` when it is under eps. True by default.
      schema: {$ref: "#/components/schemas/Flag"}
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

  responses:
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
              - type: object
                required: [outputs]
                properties:
                  outputs:
                    type: object
                    additionalProperties:
                      allOf:
                        - $ref: "#/components/schemas/TypedArray"
                        - {type: object, required: [dtype, shape]}
        application/x-npy: {schema: {$ref: "#/components/schemas/File"}}
        application/x-npz: {schema: {$ref: "#/components/schemas/File"}}
        text/x-matrix-market: {schema: {$ref: "#/components/schemas/File"}}
    Problem:
      description: The request failed.
      headers:
        Retry-After:
          description: With 503, the seconds to wait.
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
      description: An npy, npz, JSON or Matrix Market file.
      type: string
      format: binary
    FormParameter:
      description: A parameter, written as in the query.
      type: string
    Number:
      description: A request may also leave the quotes off the three words.
      oneOf:
        - type: number
        - {type: string, enum: [NaN, Infinity, -Infinity]}
    Complex:
      type: object
      additionalProperties: false
      properties:
        real: {$ref: "#/components/schemas/Number"}
        imag: {$ref: "#/components/schemas/Number"}
    Values:
      description: A number, a vector, or a matrix as a list of rows. True and false are read as 1 and 0.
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
          description: Integers and booleans are computed as float64, and float16 as float32. Pivots are int32.
          type: string
          enum: [float32, float64, complex64, complex128, float16, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64]
        shape:
          description: With flat `data`, the shape to give it, by rows.
          type: array
          items: {type: integer, format: int64, minimum: 0}
        data: {$ref: "#/components/schemas/Values"}
        imag: {$ref: "#/components/schemas/Values"}
    Operand:
      description: Bare values are float64.
      anyOf:
        - $ref: "#/components/schemas/Values"
        - $ref: "#/components/schemas/TypedArray"
      example: [[4, 2], [2, 10]]

    ScalarText:
      description: A real or complex number, such as 0.5 or 1-2j.
      type: string
    Scalar:
      anyOf:
        - type: number
        - $ref: "#/components/schemas/Complex"
        - $ref: "#/components/schemas/ScalarText"
    Trans:
      description: As it is, transposed, or conjugated and transposed.
      type: string
      enum: ["n", t, c]
      default: "n"
    Uplo: {type: string, enum: [lower, upper]}
    Flag: {type: boolean}
    Device:
      description: A kind or a name. `auto` is a GPU wherever the server has one.
      type: string
      pattern: "^(auto|(cpu|gpu)[0-9]*)$"
      default: auto
    Timeout:
      description: Seconds from when the request has been read until the result is ready. None by default.
      type: number
      minimum: 0
      exclusiveMinimum: true
    Format:
      description: |
        Without it `Accept` decides. Failing that the reply is npy (npz for several outputs) if an operand was npy or
        npz, and JSON otherwise. npy and mtx cannot hold several outputs.
      type: string
      enum: [npy, npz, json, mtx]

    Job:
      type: object
      required: [id, state, device, stream, attempts, timing, steps, warnings]
      properties:
        id: {type: string}
        state: {type: string, enum: [succeeded]}
        device: {type: string}
        stream: {type: integer}
        attempts: {type: integer}
        timing:
          type: object
          required: [queue_ms, to_device_ms, compute_ms, to_host_ms]
          properties:
            queue_ms: {type: number}
            to_device_ms: {type: number}
            compute_ms: {type: number, description: "All of the time on the device but the copies: layout and scans included."}
            to_host_ms: {type: number}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        truncated: {type: boolean, description: True in a header whose warnings had to be cut.}
    Step:
      description: Operations that factor report `info`, and for a square matrix `logdet`, which is log|det|, and `sign`.
      type: object
      required: [op, compute_ms, gflops]
      properties:
        op: {type: string}
        compute_ms: {type: number}
        gflops: {type: number}
        info: {type: integer, description: "0, or the place of LU's first zero pivot, from 1."}
        logdet: {$ref: "#/components/schemas/Number"}
        sign:
          description: det/|det|, or 0. It is complex when the dtype is.
          oneOf:
            - $ref: "#/components/schemas/Number"
            - $ref: "#/components/schemas/Complex"
        rcond: {type: number, description: An estimate of the reciprocal condition number in the 1-norm.}
    Warning:
      type: object
      required: [code, step, detail]
      properties:
        code: {type: string, enum: [singular, ill_conditioned, overflow]}
        step: {type: integer}
        detail: {type: string}

    Problem:
      description: An RFC 9457 problem. The optional fields are there where they apply.
      type: object
      required: [status, code, title, detail, retryable]
      properties:
        status: {type: integer}
        code:
          type: string
          enum: [bad_format, bad_request, not_found, method_not_allowed, stalled, too_large, shape_mismatch, non_finite,
                 not_symmetric, not_positive_definite, singular, bad_pivots, cancelled, device_error, internal, busy,
                 no_device, draining, timeout]
        title: {type: string}
        detail: {type: string}
        hint: {type: string}
        retryable: {type: boolean, description: Whether the same request may succeed later.}
        job: {type: string}
        step: {type: integer}
        op: {type: string}
        operand: {type: string}
        info: {type: integer, description: "LAPACK's, from 1."}
        row: {type: integer}
        column: {type: integer}
        line: {type: integer, description: "The line of a text file, from 1."}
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
            required: [operands, optional_operands, parameters, outputs]
            additionalProperties: {$ref: "#/components/schemas/Names"}
        dtypes: {$ref: "#/components/schemas/Names"}
        formats: {$ref: "#/components/schemas/Names"}
        limits:
          type: object
          required: [host_memory_bytes, device_memory_bytes]
          properties:
            host_memory_bytes: {type: integer, format: int64}
            device_memory_bytes: {type: integer, format: int64, description: That of the largest device.}
    DeviceState:
      type: object
      required: [name, kind, state, pid, restarts, model, streams, busy_streams, queued, memory_limit_bytes, memory_used_bytes]
      properties:
        name: {type: string}
        kind: {type: string, enum: [gpu, cpu]}
        state:
          description: Jobs wait for a worker that is `starting`, but not for one that is `down`, having failed to start.
          type: string
          enum: [starting, healthy, down]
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
        last_error: {type: string, description: "Why its worker last ended or failed to start, even if it is healthy now."}
